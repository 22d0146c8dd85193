"""Evaluate segmentation and attribute accuracy on the test sets, through `nearwear describe`."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from PIL import Image

from models.taxonomy import HEM_LENGTHS
from scripts.support.command import run_nearwear
from scripts.support.datasets import load_phone_samples, load_street_samples, read_csv_rows
from scripts.support.metrics import print_classification_metrics, print_region_iou
from scripts.support.options import data_directory_argument

GarmentJson = dict[str, Any]

THUMBNAIL_SIZE = 300
UPPER_BODY_REGIONS = ("top", "outerwear", "dress")
# The Clothing Attribute Dataset has three sleeve lengths and eleven colours. These map ours to the nearest of its.
DATASET_SLEEVE_LENGTHS = {"cap": "short", "elbow": "short", "bracelet": "long"}
DATASET_COLOURS = {
    "grey": "gray",
    "navy": "blue",
    "light blue": "cyan",
    "teal": "cyan",
    "burgundy": "red",
    "pink": "red",
    "beige": "brown",
    "olive": "green",
}


def describe_photos(photo_paths: Sequence[Path], *options: object) -> list[list[GarmentJson]]:
    """Return the garments of each photo, the most prominent first."""
    output = run_nearwear(Path("unused"), "describe", *photo_paths, "--json", *options)  # It opens no site.
    return [json.loads(line)["garments"] for line in output.splitlines()]


def find_garment(garments: Sequence[GarmentJson], regions: Sequence[str]) -> GarmentJson:
    """Return the first garment in one of `regions`, or an empty dictionary."""
    return next((garment for garment in garments if garment["region"] in regions), {})


def evaluate_masks(data_directory: Path) -> None:
    samples = load_street_samples(data_directory, "test")
    with tempfile.TemporaryDirectory() as mask_directory:
        describe_photos([sample.image_path for sample in samples], "--masks", mask_directory)
        print_region_iou(
            (sample.load_region_map(), np.asarray(Image.open(Path(mask_directory, sample.mask_path.name))))
            for sample in samples
            if sample.mask_path
        )


def evaluate_flat_lays(data_directory: Path) -> None:
    samples = load_phone_samples(data_directory, "test")
    predictions = describe_photos([sample.image_path for sample in samples])
    region_pairs = []
    category_pairs = []
    for sample, (garment, *_) in zip(samples, predictions, strict=True):
        region = min(sample.regions).label
        category = min(sample.categories).value
        # A hoodie may count as outerwear, and the dataset does not distinguish jackets from coats.
        is_equivalent_region = category == "hoodie" and garment["region"] == "outerwear"
        is_equivalent_category = category == "coat" and garment["category"] == "jacket"
        region_pairs.append((region, region if is_equivalent_region else garment["region"]))
        category_pairs.append((category, category if is_equivalent_category else garment["category"]))
    print_classification_metrics("flat lay region", region_pairs)
    print_classification_metrics("flat lay category", category_pairs)


def evaluate_dresses(data_directory: Path) -> None:
    """Evaluate the cut attributes of the clearly visible dresses, at full size and as thumbnails."""
    rows = [row for row in read_csv_rows(data_directory / "street" / "dresses.csv") if row["clear"] == "1"]
    photo_paths = [data_directory / "street" / "photos" / row["photo"] for row in rows]
    test_file_names = {sample.image_path.name for sample in load_street_samples(data_directory, "test")}
    _report_dress_attributes(rows, photo_paths, test_file_names, title_suffix="")
    with tempfile.TemporaryDirectory() as thumbnail_directory:
        thumbnail_paths = [Path(thumbnail_directory, path.name) for path in photo_paths]
        for photo_path, thumbnail_path in zip(photo_paths, thumbnail_paths, strict=True):
            image = Image.open(photo_path)
            image.thumbnail((THUMBNAIL_SIZE, THUMBNAIL_SIZE))
            image.save(thumbnail_path)
        _report_dress_attributes(rows, thumbnail_paths, test_file_names, title_suffix=f" at {THUMBNAIL_SIZE} px")


def _report_dress_attributes(
    rows: Sequence[dict[str, str]], photo_paths: Sequence[Path], test_file_names: set[str], title_suffix: str
) -> None:
    dresses = [find_garment(garments, ("dress",)) for garments in describe_photos(photo_paths)]
    labelled_dresses = list(zip(rows, dresses, strict=True))
    for attribute in ("hem_length", "sleeve_length", "hem_type"):
        label_pairs = [(row[attribute], dress.get(attribute)) for row, dress in labelled_dresses if row[attribute]]
        print_classification_metrics(attribute + title_suffix, label_pairs)
    is_close_by_file_name = {
        row["photo"]: _is_within_one_class(row["hem_length"], dress.get("hem_length"))
        for row, dress in labelled_dresses
        if row["hem_length"]
    }
    accuracy = np.mean(list(is_close_by_file_name.values()))
    test_accuracy = np.mean([is_close for name, is_close in is_close_by_file_name.items() if name in test_file_names])
    print(f"hem_length{title_suffix} within one class: {accuracy:.3f}; test split {test_accuracy:.3f}")


def _is_within_one_class(expected_hem_length: str, predicted_hem_length: str | None) -> bool:
    if predicted_hem_length is None:
        return False
    return abs(HEM_LENGTHS.index(expected_hem_length) - HEM_LENGTHS.index(predicted_hem_length)) <= 1


def evaluate_upper_garments(data_directory: Path) -> None:
    """Evaluate on the Clothing Attribute Dataset. Where it lists several labels, any of them is correct."""
    rows = read_csv_rows(data_directory / "attributes" / "labels.csv")
    photo_paths = [data_directory / "attributes" / "photos" / row["photo"] for row in rows]
    pairs_by_column: dict[str, list[tuple[str, str | None]]] = {"sleeve_length": [], "patterns": [], "colours": []}
    for row, garments in zip(rows, describe_photos(photo_paths), strict=True):
        garment = find_garment(garments, UPPER_BODY_REGIONS)
        sleeve_length = garment.get("sleeve_length", "")
        colour = garment["colours"][0]["name"] if garment else ""
        predictions = {
            "sleeve_length": DATASET_SLEEVE_LENGTHS.get(sleeve_length, sleeve_length),
            "patterns": garment.get("pattern"),
            "colours": DATASET_COLOURS.get(colour, colour),
        }
        for column, predicted in predictions.items():
            if labels := row[column].split():
                pairs_by_column[column].append((predicted if predicted in labels else labels[0], predicted or None))
    for column, label_pairs in pairs_by_column.items():
        print_classification_metrics(f"upper garment {column}", label_pairs)


EVALUATIONS = {
    "masks": evaluate_masks,
    "flat-lays": evaluate_flat_lays,
    "dresses": evaluate_dresses,
    "upper-garments": evaluate_upper_garments,
}


@click.command(help=__doc__)
@data_directory_argument
@click.option(
    "--only",
    "evaluation_names",
    type=click.Choice(list(EVALUATIONS)),
    multiple=True,
    help="Run only this evaluation. Repeatable.",
)
def main(data_directory: Path, evaluation_names: Sequence[str]) -> None:
    for name in evaluation_names or EVALUATIONS:
        EVALUATIONS[name](data_directory)


if __name__ == "__main__":
    main()
