"""Browser tests of the shopper's location, the search radius and the store map."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import DEVICES, GEOLOCATION_OPTIONS
from tests.support.images import render_product_image, render_query_photo


@pytest.mark.parametrize("device", DEVICES)
def test_denied_geolocation_falls_back_to_town_input(open_storefront, device):
    storefront = open_storefront(device, permissions=[])
    page = storefront.page
    storefront.select_photo(render_query_photo("red-dress"))
    top_card = storefront.expect_top_result("Red dress")
    storefront.click_button("Use my position")
    expect(page.get_by_role("alert")).to_contain_text("isn’t allowed to share your position")
    expect(page.get_by_label("Or type a town")).to_be_focused()

    page.keyboard.type("Helsin")
    expect(storefront.get_button("Helsinki Finland")).to_be_visible()
    storefront.assert_accessible()
    page.keyboard.press("Enter")
    expect(top_card.locator(".distance")).to_contain_text("km")
    storefront.click_button("Helsinki")
    page.get_by_text("miles", exact=True).click()
    expect(top_card.locator(".distance")).to_contain_text("mi")
    storefront.click_button("Search everywhere")
    expect(top_card.locator(".distance")).to_have_count(0)


def test_geolocation_error_mentions_https_in_insecure_context(open_storefront):
    storefront = open_storefront(**GEOLOCATION_OPTIONS)
    storefront.page.evaluate("Object.defineProperty(window, 'isSecureContext', { value: false }) && 0")
    storefront.click_button("Where are you?")
    storefront.click_button("Use my position")
    expect(storefront.page.get_by_role("alert")).to_contain_text("only to sites on HTTPS")


def test_empty_state_offers_wider_radius_when_nearest_match_is_outside_radius(open_storefront):
    storefront = open_storefront(**GEOLOCATION_OPTIONS)
    page = storefront.page
    storefront.use_geolocation()
    storefront.select_photo(render_product_image("beige-coat"))
    storefront.expect_top_result("Coat")
    page.locator("#filter-chips [name^=colour]").click()  # Excludes other products that might be good matches.
    page.get_by_label("Radius").select_option(label="Within 2\u00a0km")
    expect(page.get_by_text("The nearest good match is 12 km away, at Suburb.")).to_be_visible()
    storefront.assert_accessible()
    storefront.click_button("Look within 25 km")
    storefront.expect_top_result("Coat")


@pytest.mark.parametrize("device", DEVICES)
def test_map_loads_lazily_and_stays_in_sync_with_cards(open_storefront, device):
    storefront = open_storefront(device, **GEOLOCATION_OPTIONS)
    page = storefront.page
    storefront.use_geolocation()
    storefront.select_photo(render_product_image("red-dress"))
    top_card = storefront.expect_top_result("Red dress")
    assert not any("leaflet" in url for url in storefront.requested_urls)
    storefront.allows_tile_requests = True
    storefront.click_button("Map")
    expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
    top_card.get_by_role("link").focus()
    expect(page.locator(".store-marker.highlighted")).to_have_count(1)

    page.locator("#map .store-marker").first.click()
    expect(page.locator(".leaflet-tooltip").last).to_have_text("Centre <b>Shop</b>")
    expect(storefront.get_button("Centre")).to_have_attribute("aria-pressed", "true")
    storefront.click_button("Harbour")
    expect(top_card).to_contain_text("€80")
    assert set(storefront.cards.locator(".store-name").all_inner_texts()) == {"Harbour"}
    storefront.assert_accessible()


def test_store_list_and_markers_render_when_tiles_fail_to_load(open_storefront):
    storefront = open_storefront(**GEOLOCATION_OPTIONS)
    storefront.page.route("**/*/*/*.jpg", lambda route: route.fulfill(body="not an image"))
    storefront.use_geolocation()
    storefront.select_photo(render_product_image("red-dress"))
    storefront.allows_tile_requests = True
    storefront.click_button("Map")
    expect(storefront.page.get_by_text("The map didn’t load")).to_be_visible()
    expect(storefront.get_button("Harbour")).to_contain_text("4 km")
    expect(storefront.page.locator("#map .store-marker").first).to_be_visible()
