from sqlalchemy import select

from search.catalogue.tables import Retailer
from tests.support.portal import PortalHarness, get_summary_counts


def test_brand_and_department_change_only_when_a_file_or_a_request_states_them(tmp_path):
    portal = PortalHarness(tmp_path)
    api = portal.sign_up()

    def get_labels():
        product = api.get("products/G")
        return product["brand"], product["department"]

    def get_inventory_version():
        with portal.site.database.read_transaction() as session:
            return session.scalar(select(Retailer.inventory_version))

    def update_product(**fields):
        api.request_json("PATCH", "products/G", fields)
        return get_labels()

    sheet = "id,item_group_id,title,brand,gender\n1,G,Coat,,female\n2,G,Coat,Acme,male\n"
    assert api.import_feed("products", sheet)["summary"]["examples"] == ["Coat · Acme · unisex · coat"] * 2
    assert get_summary_counts(api.import_feed("products", "id,title\n1,Men's coat\n")) == {"updated": 1}
    assert get_labels() == ("Acme", "unisex")

    previous_version = get_inventory_version()
    assert get_summary_counts(api.import_feed("products", "id,title,age_group\n1,Men's coat,kids\n")) == {"updated": 1}
    assert get_labels() == ("Acme", "kids")
    assert get_inventory_version() != previous_version

    assert update_product(brand="Other") == ("Other", "kids")
    assert update_product(department="women") == ("Other", "women")
    assert update_product(department=None, brand=None) == (None, "men")
    assert update_product(department="men") == (None, "men")
    assert update_product(title="Girls' coat") == (None, "kids")
    assert update_product(department="unisex") == (None, "unisex")
    api.request_json("PATCH", "products/G", {"department": "pets"}, status=422)
