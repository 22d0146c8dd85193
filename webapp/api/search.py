"""The search endpoint: by photo, search token, product or text."""

from typing import Any

from apiflask.fields import UploadFile
from flask import Response
from pydantic import Field

from models.taxonomy import Attributes, Category, HemLength, HemType, Pattern, SleeveLength
from search.geo.units import Units
from search.query.features import ProductRef, QueryFeatures
from search.query.parameters import (
    DEFAULT_RADIUS_KM,
    MAX_LIMIT,
    MAX_STORES,
    RankingMethod,
    SearchQuery,
    parse_box,
    parse_department,
)
from search.schemas import SearchResponse
from webapp.api.blueprints import NO_STORE_HEADERS, SHOPPER_POLICY, ApiBlueprint
from webapp.api.form_validation import validate_form
from webapp.api.location import LocatedRequest
from webapp.api.search_tokens import decode_search_token, encode_search_token
from webapp.context import get_context
from webapp.rate_limits import LimitedAction
from webapp.services.errors import InvalidRequestError

MAX_FILTER_LENGTH = 100

blueprint = ApiBlueprint("search", "Search", SHOPPER_POLICY)


class SearchRequest(LocatedRequest):
    photo: UploadFile | None = Field(None, description="It is held in memory for this request, and never stored.")
    token: str | None = Field(None, description="Instead of a photo: from an earlier response, to skip its analysis.")
    like_external_id: str | None = Field(
        None, alias="like", description="Instead of a photo: a product's id, to find similar products."
    )
    like_retailer: str | None = Field(None, description="That product's retailer, if several use its id.")
    like_colour: str | None = Field(None, description="That product's colour, if it has several.")
    text: str | None = Field(None, description="What to find or, with a photo, how the results should differ from it.")
    garment_index: int | None = Field(
        None, alias="garment", description="The garment to search for, by its index in `garments`."
    )
    box: str | None = Field(None, description="The garment to search for: `L,T,R,B` as fractions of the photo.")
    outfit: bool = Field(SearchQuery.outfit, description="Search for every garment of the outfit.")
    radius_km: float | None = Field(None, description=f"From the position. By default, {DEFAULT_RADIUS_KM:g}.")
    department: str | None = Field(
        None,
        description="`women` or `men`, which include unisex and unknown, or `kids`. With `like`, by default its own.",
        max_length=MAX_FILTER_LENGTH,
    )
    size: str | None = Field(
        None, description="Only this size, for the garments to which it applies.", max_length=MAX_FILTER_LENGTH
    )
    colour: str | None = Field(None, description="Only this colour.", max_length=MAX_FILTER_LENGTH)
    in_stock: bool = Field(SearchQuery.in_stock, description="Only what a store has confirmed to be in stock.")
    open_now: bool = Field(SearchQuery.open_now, description="Only stores that are known to be open.")
    min_price: float | None = Field(None, description="Only offers that cost at least this, with any sale applied.")
    max_price: float | None = Field(None, description="Only offers that cost at most this.")
    currency: str | None = Field(
        None, description="Of `min_price` and `max_price`. By default, the site's or else the commonest in range."
    )
    category: Category | None = None
    pattern: Pattern | None = None
    sleeve_length: SleeveLength | None = None
    hem_length: HemLength | None = None
    hem_type: HemType | None = None
    limit: int = Field(SearchQuery.limit, description=f"The maximum number of results, up to {MAX_LIMIT}.")
    max_stores: int = Field(
        SearchQuery.max_stores,
        alias="stores",
        description=f"The maximum number of offers per result, up to {MAX_STORES}.",
    )
    method: RankingMethod = Field(SearchQuery.method, description="`words` ranks by visual words alone.")
    distance_weight: float = Field(
        SearchQuery.distance_weight, description="From 0, most similar first, to 1, nearest first."
    )
    units: Units = Field(SearchQuery.units, description="For the distances in `notes`. Every numeric field is in km.")
    is_refinement: bool = Field(
        False, alias="again", description="It only refines a search, so its results aren't counted as shown again."
    )

    @classmethod
    def check_raw_fields(cls, fields: dict[str, Any]) -> None:
        has_subject = any(name in fields for name in ("photo", "token", "like", "text"))
        if isinstance(fields.get("photo"), str) or not has_subject:
            raise InvalidRequestError(
                "Attach the photo as the file `photo` of a multipart form, or send the field `text` or `like`."
            )

    def to_query(self) -> SearchQuery:
        return SearchQuery(
            position=self.resolve_position(),
            radius_km=self.radius_km,
            department=parse_department(self.department),
            size=self.size,
            colour=self.colour,
            in_stock=self.in_stock,
            open_now=self.open_now,
            min_price=self.min_price,
            max_price=self.max_price,
            currency=self.currency,
            attributes=Attributes(
                category=self.category,
                pattern=self.pattern,
                sleeve_length=self.sleeve_length,
                hem_length=self.hem_length,
                hem_type=self.hem_type,
            ),
            box=parse_box(self.box) if self.box else None,
            garment_index=self.garment_index,
            outfit=self.outfit,
            text=self.text,
            limit=self.limit,
            max_stores=self.max_stores,
            method=self.method,
            distance_weight=self.distance_weight,
            units=self.units,
        )


class SearchResponseWithToken(SearchResponse):
    token: str | None = Field(description="Send it instead of the photo to change the filters or the text.")


@blueprint.post(
    "/search", error_responses={413: "The photo is too large", 503: "The site is busy, or has no index or no model"}
)
@validate_form(SearchRequest)
@blueprint.input(SearchRequest, location="files", arg_name="body")
@blueprint.output(SearchResponseWithToken)
def search_products(body: SearchRequest) -> Response:
    """Search nearby stores for products similar to a photo's garment, a product or a text"""
    context = get_context()
    context.rate_limiter.consume_quota(LimitedAction.SEARCH)
    query = body.to_query()
    features = _resolve_query_features(body, query)
    photo_name = None if body.photo is None else body.photo.filename or ""
    search_response = context.engine.search(features, query, photo_name)
    if not (body.token or body.is_refinement or search_response.has_no_clothes):
        _record_impressions(search_response)

    token = encode_search_token(features) if features else None
    # Serialized directly: a chain's response has a thousand offers, and APIFlask's dicts take three times as long.
    response_json = SearchResponseWithToken(**dict(search_response), token=token).model_dump_json()
    return Response(response_json, mimetype="application/json", headers=NO_STORE_HEADERS)


def _resolve_query_features(body: SearchRequest, query: SearchQuery) -> QueryFeatures | None:
    """Return the features of the photo, the product or the token, or None for a text-only search."""
    engine = get_context().engine
    if sum(source is not None for source in (body.photo, body.token, body.like_external_id)) > 1:
        raise InvalidRequestError("Give only one of `photo`, `token` and `like`.")
    if (body.like_retailer or body.like_colour) and not body.like_external_id:
        raise InvalidRequestError("`like_retailer` and `like_colour` need `like`. To filter by colour, use `colour`.")
    if body.photo is not None:
        return engine.extract_photo_features(body.photo.read(), query)
    if query.box:
        raise InvalidRequestError("`box` needs `photo`. Send the photo with it.")
    if body.like_external_id:
        return engine.load_product_features(ProductRef(body.like_external_id, body.like_retailer, body.like_colour))
    return decode_search_token(body.token) if body.token else None


def _record_impressions(search_response: SearchResponse) -> None:
    """Count each result as shown for its nearest store, which is the one on its card."""
    event_counter = get_context().event_counter
    for garment_results in search_response.outfit or [search_response]:
        for result in garment_results.results:
            if result.offers:
                event_counter.record_event("shown", result.retailer, result.offers[0].store_code)
