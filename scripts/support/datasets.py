"""Loaders for the public datasets, in the directory layout that docs/models.md describes."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from models.arrays import Array, FloatArray, RgbImage
from models.decoding import decode_image
from models.pose import KEYPOINT_NAMES
from models.taxonomy import REGION_BY_CATEGORY, Category, Region

# Dataset labels to Nearwear categories, both space-separated. A label with several categories is ambiguous.
_STREET_TAG_GROUPS = {
    "blouse": "shirt top",
    "bodysuit bra intimate swimwear": "top bodysuit",
    "hoodie": "hoodie",
    "jumper sweater": "sweater",
    "sweatshirt": "sweater hoodie",
    "shirt": "shirt",
    "t-shirt top": "t-shirt top",
    "vest": "top sweater",
    "blazer suit": "blazer",
    "cape coat": "coat",
    "cardigan": "cardigan",
    "jacket": "jacket",
    "dress romper": "dress",
    "skirt": "skirt",
    "jeans leggings pants": "trousers",
    "shorts": "shorts",
    "boots clogs flats heels loafers pumps sandals shoes sneakers wedges": "shoes",
    "bag purse wallet": "bag",
    "hat": "hat",
}
CATEGORIES_BY_STREET_TAG = {tag: categories for tags, categories in _STREET_TAG_GROUPS.items() for tag in tags.split()}
REGION_BY_STREET_TAG = {
    tag: REGION_BY_CATEGORY[Category(categories.split()[0])] for tag, categories in CATEGORIES_BY_STREET_TAG.items()
} | {region.label: region for region in (Region.BACKGROUND, Region.SKIN, Region.HAIR)}
CATEGORIES_BY_PHONE_LABEL = {
    "longsleeve": "sweater",
    "pants": "trousers",
    "outwear": "jacket coat",
    "undershirt": "top",
    "blouse": "top",
    "body": "bodysuit",
}


@dataclass(frozen=True)
class Sample:
    """A dataset image and its annotations."""

    image_path: Path
    categories: frozenset[Category]
    """The categories that the image's tags allow."""
    mask_path: Path | None = None
    keypoints: FloatArray | None = None
    """Shape (keypoints, 2): x and y as fractions of the image's width and height."""

    @property
    def regions(self) -> frozenset[Region]:
        return frozenset(REGION_BY_CATEGORY[category] for category in self.categories)

    def load_image(self) -> RgbImage:
        return decode_image(self.image_path.read_bytes())

    def load_region_map(self) -> Array:
        """Return a street sample's ground-truth mask as `Region` values, shape (height, width), uint8."""
        assert self.mask_path
        region_by_value = np.zeros(256, np.uint8)
        for row in read_csv_rows(self.mask_path.parents[1] / "mask_values.csv"):
            region_by_value[int(row["value"])] = REGION_BY_STREET_TAG.get(row["name"], Region.OTHER)
        return region_by_value[np.asarray(Image.open(self.mask_path))]


def read_csv_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def load_street_samples(data_directory: Path, split: str) -> list[Sample]:
    """Load a split of Clothing Co-Parsing: full-length street photos with tags, some of which have masks."""
    directory = data_directory / "street"
    keypoints_by_file_name = {row["photo"]: _parse_keypoints(row) for row in read_csv_rows(directory / "joints.csv")}
    return [
        Sample(
            image_path=directory / "photos" / row["photo"],
            categories=_parse_categories(CATEGORIES_BY_STREET_TAG.get(tag, "") for tag in row["tags"].split()),
            mask_path=(directory / "masks" / row["photo"]).with_suffix(".png") if row["has_mask"] == "1" else None,
            keypoints=keypoints_by_file_name.get(row["photo"]),
        )
        for row in read_csv_rows(directory / "photos.csv")
        if row["split"] == split
    ]


def load_masked_street_samples(data_directory: Path, split: str) -> list[Sample]:
    return [sample for sample in load_street_samples(data_directory, split) if sample.mask_path]


def load_phone_samples(data_directory: Path, split: str) -> list[Sample]:
    """Load a split of Grigorev's clothing dataset: phone photos of one unworn garment each (flat lays)."""
    directory = data_directory / "phone"
    return [
        Sample(
            image_path=directory / "images" / f"{row['image']}.jpg",
            categories=_parse_categories([CATEGORIES_BY_PHONE_LABEL.get(label, label)]),
        )
        for row in read_csv_rows(directory / "images.csv")
        if row["split"] == split and (label := row["label"].lower())
    ]


def list_negative_photos(data_directory: Path, split: str) -> list[Path]:
    """List the photos with no clothes. The first half by name is the `train` split, and the rest is `test`."""
    paths = sorted((data_directory / "negatives").glob("*.jpg"))
    return paths[: len(paths) // 2] if split == "train" else paths[len(paths) // 2 :]


def list_shop_images(data_directory: Path, view: str) -> list[Path]:
    """List the sample shops' images in one view: `catalogue`, `studio` or `street`. A file's stem is its product id."""
    return sorted((data_directory / "shop" / view).iterdir())


def _parse_categories(category_lists: Iterable[str]) -> frozenset[Category]:
    return frozenset(map(Category, " ".join(category_lists).split()))


def _parse_keypoints(row: dict[str, str]) -> FloatArray:
    return np.array([[row[f"{name}_{axis}"] for axis in "xy"] for name in KEYPOINT_NAMES.values()], np.float32)
