"""Browser tests of searching, filtering, history and the product page."""

import re
from collections import Counter

import pytest
from PIL import Image
from playwright.sync_api import expect
from sqlalchemy import func, select

from search.catalogue.portal_tables import StoreEventCount
from search.catalogue.tables import Store
from tests.support.browser import (
    DEVICES,
    GEOLOCATION_OPTIONS,
    TITLE_WITH_MARKUP,
    build_file_payload,
    render_outfit_photo,
)
from tests.support.images import encode_image, open_image, render_product_image, render_query_photo
from tests.support.servers import wait_until

TROUSERS_BOX = (0.1, 0.42, 0.9, 0.99)
MAX_TAB_PRESSES = 40


def count_click_events(harness, store_code):
    """Read click counts from the database, since a browser reports no response after the page has been left."""
    statement = (
        select(StoreEventCount.event, func.sum(StoreEventCount.event_count))
        .join(Store)
        .where(Store.code == store_code, StoreEventCount.event != "shown")
        .group_by(StoreEventCount.event)
    )
    with harness.site.database.read_transaction() as session:
        return Counter(dict(session.execute(statement).all()))


def drag_crop_box(page, box):
    left, top, right, bottom = box
    bounds = page.locator("#photo").bounding_box()
    page.mouse.move(bounds["x"] + left * bounds["width"], bounds["y"] + bottom * bounds["height"])
    page.mouse.down()
    page.mouse.move(bounds["x"] + right * bounds["width"], bounds["y"] + top * bounds["height"], steps=3)
    page.mouse.up()


def pause_next_search(page):
    """Pause the next search request, and return a function that waits for it and returns its route."""
    paused_routes = []
    page.route("**/search", lambda route: route.continue_() if paused_routes else paused_routes.append(route))

    def wait_for_paused_route():
        wait_until(lambda: page.title() and paused_routes)  # Playwright runs handlers only during its own calls.
        return paused_routes[0]

    return wait_for_paused_route


def press_until_focused(page, target, key="Tab"):
    for _ in range(MAX_TAB_PRESSES):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press(key)
    raise AssertionError(f"{MAX_TAB_PRESSES} presses of {key} did not focus {target}")


@pytest.mark.parametrize(("device", "colour_scheme"), [("phone", "dark"), ("desktop", "light")])
def test_photo_search_leads_to_product_page_and_directions(open_storefront, demo_harness, device, colour_scheme):
    storefront = open_storefront(device, color_scheme=colour_scheme, **GEOLOCATION_OPTIONS)
    page = storefront.page
    storefront.assert_accessible()
    storefront.select_photo(render_query_photo("red-dress"))
    top_card = storefront.expect_top_result("Red dress")
    expect(page.get_by_text("Add your position to see distances")).to_be_visible()
    expect(page.locator(".garment-outline.highlighted")).to_be_visible()

    storefront.click_button("Use my position")
    for text in ("€59.90 was €80", "Centre <b>Shop</b> 1 km", "Closed", "In stock in sizes S", "Confirmed", "1 other"):
        expect(top_card).to_contain_text(text)
    storefront.assert_accessible()

    storefront.click_button("Filters")
    expect(page.locator("#sizes button")).to_have_text(["S", "M", "One size"])
    page.locator("#sizes").get_by_role("button", name="M", exact=True).click()
    expect(top_card).to_contain_text("Harbour 4 km")
    storefront.assert_accessible()
    storefront.click_button("Show")
    assert len(storefront.upload_sizes) == 1

    initial_counts = count_click_events(demo_harness, "harbour")
    top_card.get_by_role("link").click()
    expect(page.locator(".store-item h3")).to_have_text(["Centre <b>Shop</b>", "Harbour", "Suburb"])
    expect(page.locator(".store-item .distance")).to_have_text(["1 km", "4 km", "12 km"])
    expect(page.locator(".store-item").last).to_contain_text("Not in stock here")
    expect(page.get_by_role("link", name="Call: Harbour")).to_have_attribute("href", "tel:+3589000012")
    expect(page.get_by_role("link", name="shop’s site")).to_have_attribute("href", "https://acme.example/red")
    storefront.expect_top_result("Blue dress")
    storefront.assert_accessible()

    directions_link = page.get_by_role("link", name="Directions: Harbour")
    expect(directions_link).to_have_attribute("href", re.compile(r"60\.206,24\.94$"))
    page.evaluate("addEventListener('click', (event) => event.preventDefault())")  # The link is external.
    directions_link.click()
    wait_until(lambda: count_click_events(demo_harness, "harbour") - initial_counts == Counter(opened=1, navigated=1))

    page.go_back()
    expect(storefront.expect_top_result("Red dress")).to_contain_text("Harbour")
    assert len(storefront.upload_sizes) == 1


def test_filters_narrow_results_without_reuploading_photo(open_storefront):
    storefront = open_storefront("desktop", **GEOLOCATION_OPTIONS)
    page = storefront.page
    titles = storefront.cards.get_by_role("link")
    storefront.use_geolocation()
    storefront.select_photo(render_query_photo("red-dress"))
    storefront.get_button("In stock").dispatch_event("click")  # The upload may still be pending.
    storefront.expect_top_result("Red dress")

    page.locator("#filter-chips").get_by_role("button", name="Dress").click()
    expect(titles).to_have_text(["Red dress", "Blue dress"])
    storefront.click_button("Open now")
    expect(titles).to_have_text(["Red dress"])
    storefront.click_button("Filters")
    storefront.click_button("Clear all")
    blue_swatch = page.locator("#colours").get_by_role("button", name="Blue", exact=True)
    blue_swatch.click()
    expect(titles).to_have_text(["Blue dress"])
    blue_swatch.click()
    page.get_by_label("Lowest price").fill("70")
    page.get_by_label("Highest price").fill("55")
    page.keyboard.press("Enter")
    expect(storefront.get_button("€55 to €70")).to_be_visible()
    storefront.expect_top_result("Red dress")
    storefront.click_button("€55 to €70")

    page.get_by_label("Radius").select_option(label="Within 5\u00a0km")
    expect(page.get_by_role("link", name="Trousers")).to_be_visible()
    expect(page.get_by_role("link", name="Coat")).to_have_count(0)
    with page.expect_response("**/search"):
        page.get_by_label("Closer or more alike").press("End")
    storefront.expect_top_result("Red dress")
    assert storefront.search_requests[-1]["distance_weight"] == "0"
    assert len(storefront.upload_sizes) == 1


@pytest.mark.parametrize("device", DEVICES)
def test_selection_switches_between_garment_crop_box_and_outfit(open_storefront, device):
    storefront = open_storefront(device)
    page = storefront.page
    storefront.select_photo(render_outfit_photo())
    storefront.click_button("Black trousers")
    storefront.expect_top_result("Trousers")
    page.locator("#garment-markers span").first.click()
    storefront.expect_top_result("Tee")

    drag_crop_box(page, TROUSERS_BOX)
    storefront.expect_top_result("Trousers")
    requested_box = [float(edge) for edge in storefront.search_requests[-1]["box"].split(",")]
    assert requested_box == pytest.approx(TROUSERS_BOX, abs=0.02)

    storefront.click_button("Whole outfit")
    expect(page.get_by_role("heading", name="Harbour has a match for every piece")).to_be_visible()
    expect(page.get_by_text("€40 together")).to_be_visible()
    storefront.assert_accessible()
    upload_count = len(storefront.upload_sizes)
    storefront.click_button("See all: Green")
    storefront.expect_top_result("Tee")
    assert len(storefront.upload_sizes) == upload_count


def test_garments_stay_selectable_after_early_crop_and_page_size_resets_after_outfit(open_storefront):
    storefront = open_storefront("desktop")
    page = storefront.page
    wait_for_paused_route = pause_next_search(page)
    storefront.select_photo(render_outfit_photo())
    paused_route = wait_for_paused_route()
    page.get_by_alt_text("Your photo").evaluate("(image) => image.decode()")
    drag_crop_box(page, TROUSERS_BOX)
    storefront.expect_top_result("Trousers")
    paused_route.continue_()
    storefront.click_button("Green t-shirt")
    storefront.expect_top_result("Tee")

    storefront.click_button("Whole outfit")
    storefront.click_button("Start again")
    storefront.submit_text("black trousers")
    storefront.expect_top_result("Trousers")
    assert storefront.search_requests[-1]["limit"] == "24"


def test_back_and_reload_restore_search_without_reuploading_photo(open_storefront):
    storefront = open_storefront()
    page = storefront.page
    storefront.select_photo(render_query_photo("red-dress"))
    storefront.expect_top_result("Red dress")
    storefront.click_button("Open now")
    storefront.select_photo(render_query_photo("green-tee"))
    storefront.expect_top_result("Tee")
    page.go_back()
    storefront.expect_top_result("Red dress")
    page.reload()
    expect(storefront.expect_top_result("Red dress")).to_contain_text("Harbour")
    expect(page.get_by_alt_text("Your photo")).to_be_visible()
    expect(storefront.get_button("Open now")).to_have_attribute("aria-pressed", "true")
    page.go_back()
    expect(page.get_by_role("heading", name="Find it nearby")).to_be_visible()
    page.go_forward()
    storefront.expect_top_result("Red dress")
    storefront.click_button("Start again")
    expect(page.get_by_role("heading", name="Find it nearby")).to_be_visible()
    assert len(storefront.upload_sizes) == 2


def test_history_state_and_session_storage_use_stable_keys(open_storefront):
    storefront = open_storefront(**GEOLOCATION_OPTIONS)
    page = storefront.page
    storefront.use_geolocation()
    storefront.select_photo(render_query_photo("red-dress"))
    storefront.expect_top_result("Red dress")

    history_state = page.evaluate("history.state")
    photo_key = history_state["photo"]
    assert history_state == {
        "photo": photo_key,
        "focus": {"garment": 0},
        "found": 1,
        "text": "",
        "filters": {},
        "radius": None,
        "balance": None,
        "limit": 24,
        "map": False,
        "shop": None,
        "scroll": 0,
    }
    assert set(page.evaluate("Object.keys(sessionStorage)")) == {"place", "photos", photo_key, f"{photo_key} tokens"}
    assert page.evaluate("JSON.parse(sessionStorage.place)") == {"name": "Near you", "lat": 60.17, "lon": 24.94}


def test_text_search_url_is_shareable_and_text_modifies_photo_search(open_storefront):
    storefront = open_storefront()
    storefront.submit_text("black trousers")
    storefront.expect_top_result("Trousers")
    other_storefront = open_storefront()
    other_storefront.page.goto(storefront.page.url)
    other_storefront.expect_top_result("Trousers")

    storefront.select_photo(render_query_photo("red-dress"))
    storefront.expect_top_result("Red dress")
    storefront.submit_text("in blue")
    storefront.expect_top_result("Blue dress")
    assert len(storefront.upload_sizes) == 1


@pytest.mark.parametrize("event_type", ["drop", "paste"])
def test_dropped_or_pasted_photo_is_downscaled_before_upload(open_storefront, event_type):
    storefront = open_storefront("desktop")
    large_image = open_image(render_product_image("green-tee")).resize((2400, 3000), Image.Resampling.NEAREST)
    png_bytes = encode_image(large_image, "PNG")
    storefront.page.evaluate(
        """([eventType, bytes]) => {
          const transfer = new DataTransfer();
          transfer.items.add(new File([Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))], "a.png"));
          const event = eventType === "drop"
            ? new DragEvent(eventType, { dataTransfer: transfer })
            : new ClipboardEvent(eventType, { clipboardData: transfer });
          dispatchEvent(event);
        }""",
        [event_type, png_bytes.decode("latin-1")],
    )
    storefront.expect_top_result("Tee")
    expect(storefront.page.get_by_alt_text("Your photo")).to_have_js_property("naturalHeight", 2048)
    assert storefront.upload_sizes[0] < len(png_bytes) / 2


def test_markup_in_product_title_is_escaped_on_card_and_product_page(open_storefront):
    storefront = open_storefront()
    storefront.click_button("Example 1")
    storefront.expect_top_result(TITLE_WITH_MARKUP).get_by_role("link").click()
    expect(storefront.page.get_by_role("heading", level=1)).to_have_text(TITLE_WITH_MARKUP)


def test_search_is_operable_by_keyboard_only(open_storefront):
    storefront = open_storefront("desktop")
    page = storefront.page

    # Chromium reports file choosers only after a listener is registered, and an immediate key press can race that.
    with page.expect_file_chooser() as file_chooser:
        press_until_focused(page, page.get_by_label("Choose a photo"))
        page.keyboard.press("Space")
    file_chooser.value.set_files(build_file_payload(render_query_photo("red-dress")))
    storefront.expect_top_result("Red dress")
    expect(page.get_by_role("heading", level=1)).to_be_focused()

    press_until_focused(page, storefront.get_button("Open now"))
    page.keyboard.press("Enter")
    expect(storefront.expect_top_result("Red dress")).to_contain_text("Harbour")
    expect(storefront.get_button("Open now")).to_be_focused()

    crop_handle = storefront.get_button("Top left corner")
    # Tabbing forwards would move the focus out of the page, and it returns after an unpredictable delay.
    press_until_focused(page, crop_handle, "Shift+Tab")
    with page.expect_response("**/search"):
        page.keyboard.press("ArrowDown")
    storefront.expect_top_result("Red dress")
    assert "box" in storefront.search_requests[-1]
    expect(crop_handle).to_be_focused()


def test_click_registers_when_response_arrives_between_mouse_down_and_up(open_storefront):
    storefront = open_storefront("desktop")
    page = storefront.page
    storefront.select_photo(render_query_photo("red-dress"))
    storefront.expect_top_result("Red dress")
    wait_for_paused_route = pause_next_search(page)
    storefront.click_button("Open now")
    storefront.get_button("In stock").hover()
    page.mouse.down()
    wait_for_paused_route().continue_()
    expect(storefront.expect_top_result("Red dress")).to_contain_text("Harbour")
    page.mouse.up()
    expect(storefront.get_button("In stock")).to_have_attribute("aria-pressed", "true")


def test_landing_page_transfers_under_100_kb(open_storefront):
    page = open_storefront().page
    page.wait_for_load_state("networkidle")
    transfer_sizes = page.evaluate("performance.getEntries().map((entry) => entry.transferSize ?? 0)")
    assert 10_000 < sum(transfer_sizes) < 100_000


@pytest.mark.parametrize("path", ["/", "/product?id=tee"])
def test_page_preloads_every_module_that_it_imports(open_storefront, path):
    storefront = open_storefront()
    page = storefront.page
    storefront.requested_urls.clear()
    page.goto(storefront.base_url + path)
    declared_urls = page.locator("script[type=module], link[rel=modulepreload]").evaluate_all(
        "(elements) => elements.map((element) => element.src ?? element.href)"
    )
    assert {url for url in storefront.requested_urls if url.endswith(".js")} == set(declared_urls)


def test_api_documentation_renders(open_storefront):
    storefront = open_storefront("desktop")
    storefront.page.goto(f"{storefront.base_url}/docs")
    storefront.page.get_by_text("/api/v1/search", exact=True).click()
    expect(storefront.page.get_by_text("radius_km").first).to_be_visible()
