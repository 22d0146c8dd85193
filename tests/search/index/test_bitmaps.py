import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from search.index.bitmaps import RetailerBitmaps, count_rows, list_rows, pack_bitmap

ROW_COUNT = 300
RETAILER_COUNT = 5

row_numbers = st.integers(0, ROW_COUNT - 1)
retailers = st.integers(0, RETAILER_COUNT - 1)


@given(listings=st.lists(st.tuples(row_numbers, retailers)), selected_retailers=st.sets(retailers))
def test_union_holds_exactly_the_rows_of_selected_retailers(listings, selected_retailers):
    rows, retailer_indices = np.array(sorted(listings, key=lambda listing: listing[0]), np.int32).reshape(-1, 2).T
    retailer_mask = np.isin(np.arange(RETAILER_COUNT), list(selected_retailers))
    bitmap = RetailerBitmaps(rows, retailer_indices, ROW_COUNT).compute_union(retailer_mask)

    expected_rows = sorted({row for row, retailer in listings if retailer in selected_retailers})
    assert list_rows(bitmap).tolist() == expected_rows
    assert count_rows(bitmap) == len(expected_rows)
    assert np.array_equal(bitmap, pack_bitmap(np.isin(np.arange(ROW_COUNT), expected_rows)))
