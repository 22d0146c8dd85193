"""Fictional retailers in Helsinki, and their deterministic stores, products and stock feeds."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple
from zlib import crc32

from indexer.demo.products import DemoProduct
from models.taxonomy import Department, Region
from search.geo.position import Position
from search.vocabulary import ProductLabels, classify_product

FeedRow = dict[str, str]


class District(NamedTuple):
    centre: Position
    street: str
    is_mall: bool = False


class FeedFile(NamedTuple):
    retailer_name: str
    kind: str
    path: Path


DISTRICTS = {
    "Kamppi": District(Position(60.1687, 24.9316), "Fredrikinkatu"),
    "Kluuvi": District(Position(60.1695, 24.9470), "Mikonkatu"),
    "Punavuori": District(Position(60.1615, 24.9380), "Merimiehenkatu"),
    "Kallio": District(Position(60.1842, 24.9502), "Fleminginkatu"),
    "Töölö": District(Position(60.1810, 24.9225), "Runeberginkatu"),
    "Pasila": District(Position(60.1985, 24.9335), "Ratapihantie", is_mall=True),
    "Lauttasaari": District(Position(60.1595, 24.8790), "Lauttasaarentie"),
    "Itäkeskus": District(Position(60.2110, 25.0820), "Itäkatu", is_mall=True),
    "Malmi": District(Position(60.2510, 25.0100), "Kirkonkyläntie"),
}
EXAMPLE_LOCATIONS = {"Central Station": Position(60.1712, 24.9414), "Herttoniemi": Position(60.1947, 25.0307)}

DISTRICTS_BY_RETAILER = {
    "Tern & Thread": ("Kamppi", "Pasila", "Itäkeskus", "Malmi"),
    "Birch Lane": ("Kluuvi", "Töölö", "Itäkeskus"),
    "Harbour Loom": ("Punavuori", "Lauttasaari"),
    "Lingonberry Rail": ("Kallio",),
    "Second Snow": ("Pasila",),
}
RETAILER_WITHOUT_STOCK_FEED = "Second Snow"
OPENING_HOURS = (
    "Mo-Fr 10:00-21:00; Sa 10:00-19:00; Su 12:00-18:00",
    "Mo-Sa 10:00-20:00",
    "Tu-Fr 11:00-18:00; Sa 11:00-14:00",
)
ALWAYS_OPEN_STORE = ("Tern & Thread", "Kamppi")
"""Gives the `open_now` filter a result at any hour."""

SIZES_BY_REGION: dict[Region | None, Sequence[str]] = {
    Region.SHOES: ("38", "39", "40", "41", "42"),
    Region.BAG: ("One size",),
    Region.HAT: ("One size",),
}
DEFAULT_SIZES = ("S", "M", "L", "XL")
MEAN_PRICE_BY_REGION: dict[Region | None, int] = {
    Region.OUTERWEAR: 140,
    Region.DRESS: 80,
    Region.SHOES: 90,
    Region.HAT: 25,
}
DEFAULT_MEAN_PRICE = 50
SALE_PROBABILITY = 0.2
SALE_PRICE_RATIO = 0.7
IN_STOCK_PROBABILITY = 0.4
BRANDS = ("Aallokko", "Fell & Fjord", "Halla Works", "Northmoss", "Saaristo Supply", "Vilja Studio")
DEPARTMENT_WEIGHTS = {Department.WOMEN: 4, Department.MEN: 4, Department.UNISEX: 2, Department.KIDS: 1}
WOMENSWEAR_REGIONS = (Region.DRESS, Region.SKIRT)
KIDS_SIZES = ("104", "116", "128", "140")


def write_feeds(products: Sequence[DemoProduct], output_directory: Path) -> Iterator[FeedFile]:
    """Partition the products among the retailers, and yield their feed files in import order."""
    for retailer_index, (retailer_name, district_names) in enumerate(DISTRICTS_BY_RETAILER.items()):
        variant_rows = [
            row
            for product in products
            if crc32(product.group_id.encode()) % len(DISTRICTS_BY_RETAILER) == retailer_index
            for row in _generate_variant_rows(product, retailer_name)
        ]
        store_rows = [_generate_store_row(retailer_name, district_name) for district_name in district_names]
        feeds = {"stores": store_rows, "products": variant_rows}
        if retailer_name != RETAILER_WITHOUT_STOCK_FEED:
            feeds["stock"] = [
                row for variant in variant_rows for row in _generate_stock_rows(variant["id"], district_names)
            ]
        for kind, rows in feeds.items():
            if rows:
                path = output_directory / retailer_name / f"{kind}.csv"
                _write_csv(path, rows)
                yield FeedFile(retailer_name, kind, path)


def _generate_store_row(retailer_name: str, district_name: str) -> FeedRow:
    rng = Random(retailer_name + district_name)
    district = DISTRICTS[district_name]
    return {
        "store_code": district_name.upper(),
        "name": f"{retailer_name} {district_name}",
        "latitude": f"{district.centre.latitude + rng.uniform(-0.001, 0.001):.5f}",
        "longitude": f"{district.centre.longitude + rng.uniform(-0.002, 0.002):.5f}",
        "hours": "24/7" if (retailer_name, district_name) == ALWAYS_OPEN_STORE else rng.choice(OPENING_HOURS),
        "address": f"{district.street} {rng.randint(2, 30)}, Helsinki",
        "unit": f"Floor {rng.randint(1, 3)}" if district.is_mall else "",
        "phone": f"+358 9 0000 {rng.randint(100, 999)}",
        "website": _format_website_url(retailer_name),
    }


def _format_website_url(retailer_name: str) -> str:
    return f"https://{re.sub('[^a-z]+', '-', retailer_name.lower())}.example"


def _generate_variant_rows(product: DemoProduct, retailer_name: str) -> Iterator[FeedRow]:
    rng = Random(product.group_id)
    region = classify_product(product.title, ProductLabels()).region
    mean_price = MEAN_PRICE_BY_REGION.get(region, DEFAULT_MEAN_PRICE)
    price = 5 * round(mean_price * rng.uniform(0.5, 1.5) / 5) - 0.1  # Ends in 4.90 or 9.90.
    sale_price = f"{round(SALE_PRICE_RATIO * price) - 0.1:.2f} EUR" if rng.random() < SALE_PROBABILITY else ""
    brand = rng.choice(BRANDS)
    department = _choose_department(rng, region) if product.is_synthetic else ""
    for size in SIZES_BY_REGION.get(region, KIDS_SIZES if department == Department.KIDS else DEFAULT_SIZES):
        yield {
            "id": "-".join(filter(None, (product.group_id, product.colour, size))),
            "item_group_id": product.group_id,
            "title": product.title,
            "brand": brand,
            "department": department,
            "color": product.colour,
            "size": size,
            "price": f"{price:.2f} EUR",
            "sale_price": sale_price,
            "link": f"{_format_website_url(retailer_name)}/products/{product.group_id}",
            "image_link": str(product.image_path),
        }


def _choose_department(rng: Random, region: Region | None) -> Department:
    weights = dict(DEPARTMENT_WEIGHTS)
    if region in WOMENSWEAR_REGIONS:
        weights[Department.MEN] = weights[Department.UNISEX] = 0
    if region in SIZES_BY_REGION:  # These have adults' sizes.
        weights[Department.KIDS] = 0
    return rng.choices(list(weights), list(weights.values()))[0]


def _generate_stock_rows(external_id: str, district_names: Sequence[str]) -> Iterator[FeedRow]:
    rng = Random(external_id)
    # Every variant is in stock at one store or more, so that a search can return every image.
    stocked_district_name = rng.choice(district_names)
    for district_name in district_names:
        is_in_stock = district_name == stocked_district_name or rng.random() < IN_STOCK_PROBABILITY
        quantity = rng.randint(1, 6) if is_in_stock else 0
        yield {"id": external_id, "store_code": district_name.upper(), "quantity": str(quantity)}


def _write_csv(path: Path, rows: Sequence[FeedRow]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
