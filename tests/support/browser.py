"""Playwright page object for the storefront, which records requests and browser errors."""

import re
from functools import cache

from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

from indexer.demo.products import render_flat_lay
from tests.support.images import DESIGNS, encode_image
from tests.support.servers import run_http_server
from tests.support.site import ORIGIN

BROWSER_TIMEOUT_MS = 120_000
TITLE_WITH_MARKUP = "<img src=x onerror=alert(1)> bag"
DEVICES = {
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True},
    "desktop": {"viewport": {"width": 1280, "height": 800}},
}
GEOLOCATION_OPTIONS = {
    "geolocation": {"latitude": ORIGIN.latitude, "longitude": ORIGIN.longitude},
    "permissions": ["geolocation"],
}
ORIGIN_COORDINATE_REGEX = re.compile(r"60\.17|24\.94")
TILE_PATH_TEMPLATE = "/{z}/{x}/{y}.jpg"

# Playwright cannot read a multipart body that contains a file, so `fetch` is wrapped to report each search's fields.
RECORD_SEARCHES_SCRIPT = """{
  const originalFetch = fetch;
  fetch = (url, options) => {
    if (url.endsWith("/search")) {
      recordSearch(Object.fromEntries([...options.body].map(([name, value]) => [name, value.size ?? value])));
    }
    return originalFetch(url, options);
  };
}"""

expect.set_options(timeout=BROWSER_TIMEOUT_MS)


@cache
def render_outfit_photo():
    return encode_image(render_flat_lay(DESIGNS["green-tee"], DESIGNS["black-trousers"]))


def run_tile_server():
    """Return a context manager for a local map tile server, which yields its URL and the requested paths."""
    tile = encode_image(Image.new("RGB", (256, 256), "tan"))
    return run_http_server(lambda _: (200, {}, tile))


def build_file_payload(content):
    return {"name": "photo.jpg", "mimeType": "image/jpeg", "buffer": content}


def record_browser_errors(page, errors):
    """Append the uncaught exceptions and console errors of `page` to `errors`."""

    def record_console_error(message):
        if message.type == "error":
            errors.append(message.text)

    page.on("pageerror", errors.append)
    page.on("console", record_console_error)


class StorefrontPage:
    """A browser tab on the storefront.

    `errors` collects uncaught exceptions, console errors and disallowed requests: those to another origin (except
    the tile server, if `allows_tile_requests` is set) and those whose URL contains the shopper's position.
    """

    def __init__(self, page, base_url, tile_server_url):
        self.page = page
        self.base_url = base_url
        self.cards = page.locator(".result-card")
        self.errors = []
        self.requested_urls = []
        self.search_requests = []
        self.allows_tile_requests = False
        self._tile_server_url = tile_server_url

        page.set_default_timeout(BROWSER_TIMEOUT_MS)
        record_browser_errors(page, self.errors)
        page.on("request", self._record_request)
        page.expose_function("recordSearch", lambda fields: self.search_requests.append(fields))
        page.add_init_script(RECORD_SEARCHES_SCRIPT)
        page.goto(base_url)

    def _record_request(self, request):
        self.requested_urls.append(request.url)
        allowed_prefixes = (self.base_url, "data:")
        if self.allows_tile_requests:
            allowed_prefixes += (self._tile_server_url,)
        if not request.url.startswith(allowed_prefixes) or ORIGIN_COORDINATE_REGEX.search(request.url):
            self.errors.append(request.url)

    @property
    def upload_sizes(self):
        """The size in bytes of each uploaded photo."""
        return [fields["photo"] for fields in self.search_requests if "photo" in fields]

    def select_photo(self, content):
        self.page.get_by_label("Choose a photo").set_input_files(build_file_payload(content))

    def submit_text(self, text):
        text_input = self.page.get_by_label("Words")
        text_input.fill(text)
        text_input.press("Enter")

    def get_button(self, name):
        return self.page.get_by_role("button", name=name).first

    def click_button(self, name):
        """Click a button once no search is pending, because a response may move or replace it."""
        expect(self.get_button(name)).to_be_visible()
        self.wait_until_idle()
        self.get_button(name).click()

    def wait_until_idle(self):
        expect(self.page.locator(".is-loading, .is-refining")).to_have_count(0)

    def use_geolocation(self):
        self.click_button("Where are you?")
        self.page.get_by_role("dialog").get_by_role("button", name="Use my position").click()
        expect(self.get_button("Near you")).to_be_visible()

    def expect_top_result(self, title):
        """Assert the title of the first result card, and return the card's locator."""
        link = self.cards.first.get_by_role("link")
        expect(link).to_have_text(title)
        self.wait_until_idle()
        expect(link).to_have_text(title)  # The first assertion may have matched the previous search's result.
        return self.cards.first

    def assert_accessible(self):
        """Assert that the page has no horizontal overflow and no axe-core violation."""
        self.page.emulate_media(reduced_motion="reduce")  # axe-core reports an element in mid-fade as low contrast.
        assert self.page.evaluate("document.documentElement.scrollWidth") == self.page.viewport_size["width"]
        results = Axe().run(self.page)
        assert results.violations_count == 0, results.generate_report()
