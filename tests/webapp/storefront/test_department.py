"""Browser test of the shopper's department."""

from playwright.sync_api import expect


def test_department_outlasts_the_tabs_storage_but_yields_to_a_products_own(open_storefront):
    storefront = open_storefront()
    page = storefront.page
    selector = page.get_by_role("combobox", name="Department")
    selector.select_option("Kids")
    page.evaluate("sessionStorage.clear()")
    page.reload()
    expect(selector).to_have_value("kids")

    storefront.click_button("Example 1")
    expect(page.get_by_role("heading", name="Nothing for kids")).to_be_visible()
    storefront.click_button("Search all departments")
    expect(selector).to_have_value("")
    expect(storefront.cards.filter(has_text="Red dress")).to_contain_text("Birch & <i>Co</i>")
    selector.select_option("Men")
    expect(storefront.cards.filter(has_text="dress")).to_have_count(0)

    page.goto(f"{storefront.base_url}/product?id=red")
    storefront.expect_top_result("Blue dress")
    assert page.context.cookies() == []
