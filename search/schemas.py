"""The response schemas that the command line prints and the API returns. They also generate the OpenAPI document.

A field's JSON name is its alias where it has one, and its Python name otherwise.
"""

from datetime import datetime
from typing import Annotated, Self

from pydantic import Field

from models.garment import Garment, NamedColour
from models.pose import KEYPOINT_NAMES, Pose
from models.taxonomy import Category, Department, HemLength, HemType, Pattern, SleeveLength
from search.catalogue.tables import Availability
from search.geo.opening_hours import OpenStatus
from search.geo.position import Town
from search.ranking.scoring import MatchLevel
from search.response_schema import ResponseSchema

DEPARTMENT_DESCRIPTION = "What the feed states, else what the product's images suggest. Null if unknown."


class ColourResponse(ResponseSchema):
    name: str
    lab: list[float] = Field(description="CIELAB under D65, as the photo shows it. The name is for white light.")
    fraction: Annotated[float, Field(alias="share")]

    @classmethod
    def from_colour(cls, colour: NamedColour) -> Self:
        lab = [round(component, 1) for component in colour.lab]
        return cls(name=colour.name, lab=lab, fraction=round(colour.fraction, 3))


class GarmentResponse(ResponseSchema):
    region: str | None = Field(description="Null if no garment was found, and the whole photo or box was used.")
    category: Category | None
    box: list[float] = Field(description="Left, top, right and bottom, as fractions of the upright photo.")
    outline: list[list[list[float]]] = Field(description="One polygon per part, as x and y in fractions of the photo.")
    colours: list[ColourResponse] = Field(description="Largest first.")
    pattern: Pattern | None
    sleeve_length: SleeveLength | None
    hem_length: HemLength | None
    hem_type: HemType | None
    description: str
    keypoints: Annotated[dict[str, list[float]] | None, Field(alias="joints")] = Field(
        description="The wearer's keypoints, as x and y in fractions of the photo, and visibility. Null if not worn."
    )

    @classmethod
    def from_garment(cls, garment: Garment) -> Self:
        return cls(
            region=garment.region.label if garment.region else None,
            category=garment.attributes.category,
            box=[round(edge, 4) for edge in garment.box],
            outline=[polygon.astype(float).round(3).tolist() for polygon in garment.outline],
            colours=[ColourResponse.from_colour(colour) for colour in garment.colours],
            pattern=garment.attributes.pattern,
            sleeve_length=garment.attributes.sleeve_length,
            hem_length=garment.attributes.hem_length,
            hem_type=garment.attributes.hem_type,
            description=garment.description,
            keypoints=_format_keypoints(garment.pose) if garment.pose else None,
        )


def _format_keypoints(pose: Pose) -> dict[str, list[float]]:
    return {
        name: [round(value, 3) for value in pose.keypoints[keypoint].tolist()]
        for keypoint, name in KEYPOINT_NAMES.items()
    }


class OfferResponse(ResponseSchema):
    store_code: str
    store_name: str
    address: str | None
    latitude: float | None
    longitude: float | None
    distance_km: float | None = Field(description="The geodesic distance. Null without a position.")
    open_status: Annotated[OpenStatus, Field(alias="door")] = Field(
        description="Whether the store is open now, in its own time zone."
    )
    open_status_until: Annotated[datetime | None, Field(alias="door_until")] = Field(
        description="When `door` next changes, with the store's offset from UTC."
    )
    availability: Availability = Field(description="The best among `sizes`. `unknown` means: ask the shop.")
    price: float | None = Field(description="The lowest among `sizes`, with any sale applied.")
    regular_price: float | None = Field(description="`price` without the sale. Null if there is no sale.")
    currency: str | None
    sizes: list[str] = Field(description="The labels that pass the filters, in order: only those in stock, if any are.")
    confirmed_at: datetime | None = Field(description="The oldest stock confirmation among `sizes`.")


class ResultResponse(ResponseSchema):
    external_id: Annotated[str, Field(alias="id")] = Field(description="The feed's `item_group_id`, else its `id`.")
    title: str
    brand: str | None
    department: Department | None = Field(description=DEPARTMENT_DESCRIPTION)
    retailer: str
    colour: str | None
    colour_confirmed: bool = Field(description="False if the feed doesn't assign the image to this colour alone.")
    image_url: Annotated[str, Field(alias="picture")] = Field(
        description="The path on this server of the image that matched."
    )
    page_url: Annotated[str, Field(alias="page")] = Field(description="The path on this server of the product's page.")
    link: str | None
    price: float | None = Field(description="The first offer's price, or the feed's if the retailer has no store.")
    regular_price: float | None
    currency: str | None
    similarity: float = Field(description="About 1 for an identical image.")
    match_level: Annotated[MatchLevel, Field(alias="match")]
    description: str = Field(description="Describes the garment in the image, with the feed's colour and category.")
    score: float = Field(description="Similarity minus any penalties. Results are in this order.")
    offers: list[OfferResponse] = Field(description="Nearest first.")
    store_count: int = Field(description="The number of stores that pass the filters, listed in `offers` or not.")


class DescribeResponse(ResponseSchema):
    photo_name: Annotated[str | None, Field(alias="photo")] = Field(
        description="The file's name. Null if no photo was sent."
    )
    garments: list[GarmentResponse] = Field(description="The main garment first.")


class GarmentResultsResponse(ResponseSchema):
    garment_index: Annotated[int | None, Field(alias="chosen")] = Field(
        description="The index in `garments` of the garment that was searched for. Null for a text-only search."
    )
    results: list[ResultResponse]
    no_good_match: Annotated[bool, Field(alias="nothing_close")] = Field(
        description="Every result is a loose match, or there are no results."
    )
    nearest_match: ResultResponse | None = Field(
        description="With `nothing_close`: the nearest better-than-loose match at any distance, with its nearest offer."
    )


class SingleStoreResponse(ResponseSchema):
    garment_indices: Annotated[list[int], Field(alias="garments")] = Field(
        description="The outfit's garments for which the store has a better-than-loose match."
    )
    results: list[ResultResponse] = Field(description="The best match for each of them, with this store's offer only.")


class SearchResponse(GarmentResultsResponse, DescribeResponse):
    has_no_clothes: Annotated[bool, Field(alias="no_clothes")] = Field(
        description="No clothes were found in the photo, and there is no `box` or `text`. Every result is then loose."
    )
    outfit: list[GarmentResultsResponse] | None = Field(
        description="If requested: the results for each garment of the outfit, the selected garment first."
    )
    single_store: Annotated[SingleStoreResponse | None, Field(alias="one_shop")] = Field(
        description="For an outfit: the store that matches the most garments."
    )
    notes: list[str] = Field(description="Messages for the shopper about this search.")
    filter_notes: list[str] = Field(
        description="Those of `notes` that name a parameter without effect, or offers left out for their currency."
    )
    size_choices: list[str] = Field(
        description="Values for `size`: each size that the results come in under the other filters, once and in order."
    )
    price_currency: str | None = Field(
        description="The currency in which `min_price` and `max_price` were compared. Null without them."
    )
    excluded_currencies: list[str] = Field(description="The other currencies in range, whose offers were left out.")


class StoreDetailResponse(OfferResponse):
    unit: str | None = Field(description="The floor or unit in a mall.")
    phone: str | None
    website: str | None
    hours: str | None = Field(description="In OpenStreetMap's `opening_hours` format.")


class ColourwayResponse(ResponseSchema):
    colour: str | None
    image_urls: Annotated[list[str], Field(alias="pictures")] = Field(
        description="Paths on this server, the main image first."
    )
    page_url: Annotated[str, Field(alias="page")]


class ProductResponse(ColourwayResponse):
    external_id: Annotated[str, Field(alias="id")]
    title: str
    brand: str | None
    department: Department | None = Field(description=DEPARTMENT_DESCRIPTION)
    retailer: str
    link: str | None
    price: float | None = Field(description="The price at the nearest store that has it, or else the feed's.")
    regular_price: float | None
    currency: str | None
    colourways: list[ColourwayResponse] = Field(description="All of the product's colourways, including this one.")
    stores: Annotated[list[StoreDetailResponse], Field(alias="branches")] = Field(
        description="All of the retailer's stores, nearest first. Some may be `out_of_stock`."
    )


class TownResponse(ResponseSchema):
    name: str
    area: str = Field(description="Its country, preceded by its state in the United States.")
    latitude: float
    longitude: float
    nearest_store_km: Annotated[float | None, Field(alias="km_to_shops")] = Field(
        description="The distance to this site's nearest store."
    )

    @classmethod
    def from_town(cls, town: Town) -> Self:
        return cls(
            name=town.name,
            area=town.area,
            latitude=town.latitude,
            longitude=town.longitude,
            nearest_store_km=town.nearest_store_km,
        )
