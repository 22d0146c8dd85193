import pytest

from search.catalogue.tables import Store


def test_store_keeps_position_when_row_has_no_coordinates_and_no_address(harness, load_column):
    harness.import_stores(a=0)
    harness.import_feed("stores", "store_code,name,address,phone\na,A,,123\n")
    assert load_column(Store.latitude) == [pytest.approx(60.17)]
