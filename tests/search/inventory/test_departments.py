import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from models.taxonomy import DEPARTMENT_BY_CODE
from search.inventory.departments import combine_image_departments


@given(st.lists(st.tuples(st.integers(0, len(DEPARTMENT_BY_CODE) - 1), st.integers(0, 5)), max_size=12))
def test_product_has_its_images_department_unless_they_conflict(images):
    codes_by_product = {product_id: set() for _, product_id in images}
    for code, product_id in images:
        codes_by_product[product_id] |= {code} - {0}
    known_codes = [codes_by_product[product_id] for _, product_id in images]
    expected_codes = [max(codes) if len(codes) == 1 else 0 for codes in known_codes]

    image_codes, product_ids = np.array(images, int).reshape(-1, 2).T
    assert combine_image_departments(image_codes, product_ids).tolist() == expected_codes
