import pytest
from sqlalchemy import MetaData, insert, select

from models.taxonomy import CATEGORIES, DEPARTMENT_BY_CODE, Region
from search.catalogue.database import get_products_version, migration_transaction, upgrade_schema
from search.catalogue.tables import Product

CASES = [
    # The title, category, region and manual flag at 0008, and then the expected department, category and region.
    (("Aria", "Damen > Röcke", 0, False), ("women", "skirt", Region.SKIRT)),
    (("Aria", "5424 > Sale", 0, False), ("kids", "dress", Region.DRESS)),
    (("Men's jeans", "Shirt", Region.TROUSERS, True), ("men", "trousers", Region.TROUSERS)),
    (("Aria", None, Region.HAT, False), (None, None, Region.HAT)),
]


@pytest.mark.usefixtures("database_url")
def test_upgrade_classifies_stored_products_and_requests_index_build(harness):
    with migration_transaction(harness.site.paths, harness.site.settings.database_url) as connection:
        upgrade_schema(connection, "0008")
        metadata = MetaData()
        metadata.reflect(connection, only=["variant"])

        def insert_row(table_name, **fields):
            connection.execute(insert(metadata.tables[table_name]), fields)

        insert_row("retailer", id=1, name="Acme", approved=True)
        for row_id, ((title, category, region, is_manual), _) in enumerate(CASES, 1):
            keys = {"id": row_id, "retailer_id": 1, "external_id": str(row_id)}
            insert_row("product", **keys, category=category, region=int(region))
            insert_row("colourway", id=row_id, product_id=row_id, name="")
            flags = {"is_manual": is_manual, "sold_out": False, "withdrawn": False}
            insert_row("variant", **keys, **flags, colourway_id=row_id, title=title)

    with harness.site.database.read_transaction() as session:
        assert get_products_version(session) == 1
        assert [
            (DEPARTMENT_BY_CODE[product.department], (None, *CATEGORIES)[product.garment_category], product.region)
            for product in session.scalars(select(Product).order_by(Product.id))
        ] == [expected for _, expected in CASES]
