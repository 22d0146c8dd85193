"""Browser tests of the search page's error messages and recovery actions."""

import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from search.query.parameters import MAX_TEXT_LENGTH
from tests.support.browser import DEVICES
from tests.support.images import encode_image, open_image, render_query_photo


def mock_next_search_error(page, status, code, message, headers=None):
    response = {"status": status, "headers": headers, "json": {"error": message, "code": code}}
    page.route("**/search", lambda route: route.fulfill(**response), times=1)


@pytest.mark.parametrize("device", DEVICES)
def test_invalid_file_is_rejected_without_upload_or_clearing_results(open_storefront, device):
    storefront = open_storefront(device)
    alert = storefront.page.get_by_role("alert")
    storefront.select_photo(b"%PDF-1.7")
    expect(alert).to_contain_text("That is a PDF")
    storefront.select_photo(render_query_photo("red-dress"))
    storefront.expect_top_result("Red dress")
    for content, expected_message in ((b"", "empty"), (b"plain text", "isn’t a photo")):
        storefront.select_photo(content)
        expect(alert).to_contain_text(expected_message)
    storefront.expect_top_result("Red dress")
    storefront.assert_accessible()
    assert len(storefront.upload_sizes) == 1


def test_photo_is_uploaded_when_only_server_can_decode_it(open_storefront):
    storefront = open_storefront()
    storefront.select_photo(encode_image(open_image(render_query_photo("red-dress")), "TIFF"))
    storefront.expect_top_result("Red dress")


def test_search_can_be_retried_after_network_error(open_storefront):
    storefront = open_storefront()
    storefront.page.route("**/search", lambda route: route.abort(), times=1)
    storefront.select_photo(render_query_photo("red-dress"))
    expect(storefront.page.get_by_role("alert")).to_contain_text("can’t be reached")
    expect(storefront.page.get_by_role("heading", level=1)).to_have_text("The search didn’t finish")
    storefront.assert_accessible()
    storefront.click_button("Try again")
    storefront.expect_top_result("Red dress")
    assert "ERR_FAILED" in storefront.errors.pop()


def test_photo_is_reuploaded_when_server_rejects_token(open_storefront):
    storefront = open_storefront()
    storefront.select_photo(render_query_photo("red-dress"))
    storefront.expect_top_result("Red dress")
    storefront.page.evaluate("""() => {
      const storageKey = Object.keys(sessionStorage).find((key) => key.endsWith("tokens"));
      sessionStorage[storageKey] = JSON.stringify({ "garment 0": "token signed with another secret key" });
    }""")
    storefront.click_button("Open now")
    expect(storefront.expect_top_result("Red dress")).to_contain_text("Harbour")
    assert len(storefront.upload_sizes) == 2
    assert "422" in storefront.errors.pop()


def test_reupload_depends_on_error_code_not_message(open_storefront):
    storefront = open_storefront()
    page = storefront.page
    storefront.select_photo(render_query_photo("red-dress"))
    storefront.expect_top_result("Red dress")

    mock_next_search_error(page, 422, "stale_token", "Arbitrary message.")
    storefront.click_button("Open now")
    expect(storefront.expect_top_result("Red dress")).to_contain_text("Harbour")
    assert len(storefront.upload_sizes) == 2
    assert "422" in storefront.errors.pop()

    mock_next_search_error(page, 422, "invalid_query", "Send the photo again, or other words.")
    storefront.click_button("In stock")
    expect(page.get_by_role("alert")).to_contain_text("Send the photo again, or other words.")
    expect(storefront.get_button("Choose another photo")).to_be_visible()
    assert len(storefront.upload_sizes) == 2
    assert "422" in storefront.errors.pop()


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        pytest.param("not red", "Use words for what you do want", id="only negations"),
        pytest.param("a" * (MAX_TEXT_LENGTH + 1), f"keep it to {MAX_TEXT_LENGTH} characters", id="too long"),
    ],
)
def test_invalid_text_error_offers_to_edit_text(open_storefront, text, expected_message):
    storefront = open_storefront()
    page = storefront.page
    page.goto(f"{storefront.base_url}/?q={text}")
    expect(page.get_by_role("alert")).to_contain_text(expected_message)
    storefront.click_button("Change the words")
    expect(page.get_by_label("Words")).to_be_focused()
    assert "422" in storefront.errors.pop()


def test_text_search_unsupported_error_replaces_api_message(open_storefront):
    storefront = open_storefront()
    mock_next_search_error(storefront.page, 422, "text_search_unsupported", "The encoder has no text tower.")
    storefront.submit_text("black trousers")
    alert = storefront.page.get_by_role("alert")
    expect(alert).to_contain_text("can’t search by words")
    expect(alert).not_to_contain_text("encoder")
    assert "422" in storefront.errors.pop()


def test_empty_state_offers_to_clear_filters_when_they_exclude_all_results(open_storefront):
    storefront = open_storefront()
    storefront.select_photo(render_query_photo("red-dress"))
    storefront.click_button("Filters")
    storefront.page.get_by_placeholder("Any size").fill("XXXL")
    storefront.page.keyboard.press("Enter")
    expect(storefront.page.get_by_role("heading", name="Nothing passes these filters")).to_be_visible()
    storefront.click_button("Clear the filters")
    storefront.expect_top_result("Red dress")


@pytest.mark.parametrize(
    ("status", "code", "title"), [(503, "server_busy", "It’s busy here"), (429, "rate_limited", "Too many searches")]
)
def test_overload_error_shows_retry_after_delay(open_storefront, status, code, title):
    storefront = open_storefront()
    mock_next_search_error(storefront.page, status, code, "Arbitrary message.", headers={"Retry-After": "5"})
    storefront.select_photo(render_query_photo("red-dress"))
    expect(storefront.page.get_by_role("alert")).to_contain_text(re.compile(f"{title}.*in 5 seconds", re.DOTALL))
    storefront.click_button("Try again")
    storefront.expect_top_result("Red dress")
    assert str(status) in storefront.errors.pop()


def test_photo_with_no_clothes_shows_no_results_until_a_box_is_drawn(open_storefront):
    storefront = open_storefront()
    page = storefront.page
    storefront.select_photo(encode_image(Image.new("RGB", (300, 400), "grey")))
    expect(page.get_by_role("heading", level=1)).to_have_text("No clothes found")
    expect(storefront.get_button("Choose another photo")).to_be_visible()
    expect(storefront.cards).to_have_count(0)

    storefront.click_button("Draw a box")
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("heading", level=1)).to_have_text("The part in the box")
    expect(storefront.cards.first).to_be_visible()
