"""The retrieval benchmarks: query photos, each paired with one product of a catalogue whose kinds are known."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

from PIL import Image, ImageOps

from models.taxonomy import Region
from scripts.retrieval.catalogues import get_image_path
from scripts.support.datasets import list_shop_images, read_csv_rows

PERTURBED_QUERY_COUNT = 100

# The values of `category` in the items.csv of looks/ and views/.
_CATEGORIES_BY_REGION = {
    Region.TOP: ("Shirts & Tops", "Hoodie", "Longsleeve", "Shirt", "Sweater", "T-Shirt", "Top", "Turtleneck"),
    Region.OUTERWEAR: ("Coats & Jackets", "Cardigan", "Coat", "Gilet", "Jacket", "Suit"),
    Region.DRESS: ("Dress",),
    Region.SKIRT: ("Skirts",),
    Region.TROUSERS: ("Jeans", "Pants", "Shorts"),
    Region.SHOES: ("Boots", "Heels", "Shoes"),
    Region.BAG: ("Bag", "Handbags, Wallets & Cases"),
}
REGION_BY_DATASET_CATEGORY = {name: region for region, names in _CATEGORIES_BY_REGION.items() for name in names}
# A sample shop's product id starts with its garment type. Their jackets are mostly track tops, so they count as tops.
REGION_BY_SHOP_ID_PREFIXES = {
    ("vd",): Region.DRESS,
    ("vsk",): Region.SKIRT,
    ("mp", "msh", "vp", "wp", "wsh"): Region.TROUSERS,
}


class Query(NamedTuple):
    photo_path: Path
    product_id: str
    """The paired product."""


@dataclass(frozen=True)
class Catalogue:
    """A dataset's products. A product's kind is its garment region, so shorts and trousers are one kind."""

    dataset_directory: Path
    regions_by_product: dict[str, Region]

    def list_image_paths(self, excluded_region: Region | None = None) -> list[Path]:
        return [
            get_image_path(self.dataset_directory, product_id)
            for product_id, region in self.regions_by_product.items()
            if region != excluded_region
        ]

    def get_region(self, query: Query) -> Region:
        return self.regions_by_product[query.product_id]


def load_catalogue(dataset_directory: Path) -> Catalogue:
    """Load the products of looks/ or views/."""
    items = read_csv_rows(dataset_directory / "items.csv")
    return Catalogue(dataset_directory, {item["item"]: REGION_BY_DATASET_CATEGORY[item["category"]] for item in items})


def load_queries(dataset_directory: Path) -> list[Query]:
    """Load the queries of looks/ or views/."""
    rows = read_csv_rows(dataset_directory / "queries.csv")
    return [Query(dataset_directory / "queries" / row["query"], row["item"]) for row in rows]


def load_shop_catalogue(data_directory: Path) -> Catalogue:
    product_ids = [path.stem for path in list_shop_images(data_directory, "catalogue")]
    return Catalogue(data_directory / "shop", {product_id: _get_shop_region(product_id) for product_id in product_ids})


def load_shop_queries(data_directory: Path, view: str) -> list[Query]:
    return [Query(path, path.stem) for path in list_shop_images(data_directory, view)]


def write_perturbed_queries(catalogue: Catalogue, output_directory: Path) -> list[Query]:
    """Mirror a sample of the catalogue's images, crop each edge by up to 10%, and save them at JPEG quality 50."""
    rng = Random(0)
    output_directory.mkdir(parents=True, exist_ok=True)
    queries = []
    for source_path in rng.sample(catalogue.list_image_paths(), PERTURBED_QUERY_COUNT):
        image = ImageOps.mirror(Image.open(source_path).convert("RGB"))
        left, top, right, bottom = (round(side * rng.uniform(0.02, 0.1)) for side in image.size * 2)
        output_path = output_directory / source_path.name
        ImageOps.crop(image, (left, top, right, bottom)).save(output_path, quality=50)
        queries.append(Query(output_path, source_path.stem))
    return queries


def _get_shop_region(product_id: str) -> Region:
    regions = (region for prefixes, region in REGION_BY_SHOP_ID_PREFIXES.items() if product_id.startswith(prefixes))
    return next(regions, Region.TOP)
