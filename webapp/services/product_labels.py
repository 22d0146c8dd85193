"""The brand and the department that a retailer sets for one product."""

from typing import Literal

from pydantic import Field

from indexer.schemas import RequestSchema, SingleLineText
from search.catalogue.tables import Product
from search.vocabulary import Classification, ProductLabels, classify_product


class LabelRequest(RequestSchema):
    brand: SingleLineText = ""
    department: Literal["women", "men", "kids", "unisex", ""] = Field(
        "", description="If empty, it is read from the category and the title."
    )


def apply_labels(product: Product, title: str, request: LabelRequest, *, is_manual: bool) -> None:
    """Store the fields that `request` has, and classify `product` by them and by `title`."""

    def classify_stored_labels() -> Classification:
        return classify_product(title, ProductLabels.from_attributes(product), is_manual=is_manual)

    if "brand" in request.model_fields_set:
        product.brand = request.brand or None
    # A form resubmits the department that was derived, which must not become a stated one.
    department = request.department or None
    if "department" in request.model_fields_set and department != classify_stored_labels().department:
        # "Unisex" alone says nothing about age, so a category such as "Kids" would override it.
        product.gender = "unisex adults" if department == "unisex" else department
        product.age_group = None
    product.update_fields(classify_stored_labels().to_columns())
