import pytest

from tests.support.feeds import get_records, read_feed_file


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("In Stock,", "in_stock"),
        (",3", "in_stock"),
        (",2.0", "limited_availability"),
        (",-1", "out_of_stock"),
        ("in_stock,0", "out_of_stock"),
        ("out of stock,9", "out_of_stock"),
        ("on_display_to_order,0", "on_display_to_order"),
        *((f",{negative_quantity}", "out_of_stock") for negative_quantity in ("−2", "2-", "(2)", "-1.200")),
    ],
)
def test_availability_is_reconciled_with_quantity(write_feed, cells, expected):
    (row,) = get_records(read_feed_file("stock", write_feed(f"id,store_code,availability,quantity\n1,A,{cells}\n")))
    assert row.fields["availability"] == expected
