"""Resolves a product's department, from its feed or else its images, and defines what a department filter admits.

Departments are stored codes: indices in `DEPARTMENT_BY_CODE`, with 0 for unknown.
"""

import numpy as np
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from models.arrays import IntArray, Mask
from models.taxonomy import DEPARTMENT_BY_CODE, Department
from search.catalogue.tables import Colourway, ColourwayImage, Product
from search.index.index import SearchIndex, compute_entry_key

ADMITTED_DEPARTMENTS: dict[Department, set[Department | None]] = {
    Department.WOMEN: {Department.WOMEN, Department.UNISEX, None},
    Department.MEN: {Department.MEN, Department.UNISEX, None},
    Department.KIDS: {Department.KIDS},
    Department.UNISEX: {Department.WOMEN, Department.MEN, Department.UNISEX, None},
}
"""The products' departments that pass each filter. None is an unknown department."""

SELECT_PRODUCT_IMAGES = (
    select(Product.department, Product.region, ColourwayImage.image_hash)
    .outerjoin_from(Product, Colourway)
    .outerjoin(ColourwayImage)
    .where(Product.id == bindparam("product_id", type_=Product.id.type))
)


def match_department_codes(codes: IntArray, department: Department) -> Mask:
    """Return which of `codes` pass the filter `department`."""
    return np.array([other in ADMITTED_DEPARTMENTS[department] for other in DEPARTMENT_BY_CODE]).take(codes)


def combine_image_departments(image_codes: IntArray, product_ids: IntArray) -> IntArray:
    """Return, for each image, the one department that its product's images suggest, or 0 if they conflict.

    Without this, a men's shirt would pass the women's filter through a close-up whose code is 0.
    """
    product_count = product_ids.max(initial=0) + 1
    product_codes = np.zeros(product_count, np.uint8)
    known = np.flatnonzero(image_codes)
    product_codes[product_ids[known]] = image_codes[known]
    conflicting = known[product_codes[product_ids[known]] != image_codes[known]]
    product_codes[product_ids[conflicting]] = 0
    return product_codes[product_ids]


def load_product_department(session: Session, index: SearchIndex, product_id: int) -> Department | None:
    """Return a product's department, or None if it is unknown. The product needn't have an offer, or still exist."""
    images = session.connection().execute(SELECT_PRODUCT_IMAGES, {"product_id": product_id}).all()
    if images and images[0].department:
        return DEPARTMENT_BY_CODE[int(images[0].department)]
    keys = [compute_entry_key(image.image_hash, image.region) for image in images if image.image_hash]
    rows = index.find_rows(np.array(keys, np.int64))
    image_codes = index.get_department_codes(rows[rows >= 0])
    return DEPARTMENT_BY_CODE[int(combine_image_departments(image_codes, np.zeros_like(image_codes)).max(initial=0))]
