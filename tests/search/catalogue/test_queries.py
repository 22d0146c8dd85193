import pytest

from search.catalogue.database import CacheScope
from search.catalogue.images import compute_image_hash
from search.catalogue.portal_tables import Account
from search.catalogue.queries import (
    count_products,
    find_retailer,
    get_product_variants,
    get_public_colourways,
    get_retailer_by_name,
    is_image_public,
    is_image_visible_to_account,
)
from search.errors import NotFoundError, QueryError
from tests.support.images import render_product_image

pytestmark = pytest.mark.usefixtures("database_url")


@pytest.fixture
def database(harness):
    """Two retailers that both have a product "G". Only "Große Mode" has the red dress's image."""
    harness.import_products(
        {"id": "G-red", "item_group_id": "G", "color": "Red", "image": render_product_image("red-dress")},
        {"id": "G-blue", "item_group_id": "G", "color": "Blue", "image": render_product_image("blue-dress")},
        {"id": "H", "image": render_product_image("green-tee")},
        retailer="Große Mode",
    )
    harness.import_products({"id": "G", "image": render_product_image("blue-dress")}, retailer="Acme")
    return harness.site.database


def test_retailer_lookups_ignore_case_and_spacing(database):
    with database.read_transaction() as session:
        assert get_retailer_by_name(session, " GROSSE  mode").name == "Große Mode"
        colourways = get_public_colourways(session, "G", " GROSSE  mode")
        assert sorted(colourway.name for colourway in colourways) == ["Blue", "Red"]
        assert find_retailer(session, "Große") is None
        with pytest.raises(NotFoundError, match="No retailer is named Große"):
            get_retailer_by_name(session, "Große")


def test_public_product_lookup_requires_exactly_one_match(database):
    with database.read_transaction() as session:
        assert [colourway.name for colourway in get_public_colourways(session, "G", colour="RED")] == ["Red"]
        with pytest.raises(QueryError, match="Several retailers"):
            get_public_colourways(session, "G")
        with pytest.raises(NotFoundError):
            get_public_colourways(session, "H", "Nobody")


def test_products_are_counted_once_and_only_while_listed(database):
    with database.write_transaction(invalidates=CacheScope.ALL) as session:
        retailer_id = get_retailer_by_name(session, "Große Mode").id
        assert (count_products(session), count_products(session, retailer_id)) == (3, 2)
        (variant,) = get_product_variants(session, retailer_id, "H")
        variant.withdrawn = True
        assert (count_products(session), count_products(session, retailer_id)) == (2, 1)
        with pytest.raises(NotFoundError, match="'H'"):
            get_product_variants(session, retailer_id, "H")


def test_image_of_unapproved_retailer_is_visible_only_to_it_and_operators(database):
    image_hash = compute_image_hash(render_product_image("red-dress"))
    with database.write_transaction(invalidates=CacheScope.ALL) as session:
        owner = get_retailer_by_name(session, "Große Mode")
        other_retailer = get_retailer_by_name(session, "Acme")
        assert is_image_public(session, image_hash)
        owner.approved = False
        assert not is_image_public(session, image_hash)
        assert is_image_visible_to_account(session, image_hash, Account(retailer_id=owner.id))
        assert is_image_visible_to_account(session, image_hash, Account(retailer_id=None))
        assert not is_image_visible_to_account(session, image_hash, Account(retailer_id=other_retailer.id))
