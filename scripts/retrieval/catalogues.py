"""Builds the sites that retrieval is evaluated on, through the installed `nearwear` command."""

import csv
import shutil
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

from indexer.cli import DEFAULT_RETAILER_NAME
from scripts.support.command import run_nearwear
from scripts.support.datasets import Sample, load_phone_samples, read_csv_rows
from search.catalogue.tables import StoredGarment, StoredSegmentation
from search.paths import SitePaths

QUERY_VIEWS = ("street", "studio")
"""The shop dataset's views that serve as queries against its `catalogue` view."""
FLAT_LAY_STRIDE = 4

FeedRow = dict[str, str]


def load_flat_lay_subset(data_directory: Path, split: str) -> list[Sample]:
    return load_phone_samples(data_directory, split)[::FLAT_LAY_STRIDE]


def get_home(site_directory: Path) -> Path:
    return site_directory / "home"


def get_image_path(dataset_directory: Path, product_id: str) -> Path:
    return dataset_directory / "catalogue" / f"{product_id}.jpg"


def build_site(site_directory: Path, image_paths: Sequence[Path], analysed_homes: Iterable[Path] = ()) -> Path:
    """Build a site with one product per image, whose id is the file's stem, and return its home directory.

    The products have no other metadata. The index is always rebuilt, but the analyses of an earlier run and of
    `analysed_homes` are reused.
    """
    image_directory = site_directory / "images"
    image_directory.mkdir(parents=True, exist_ok=True)
    for path in image_paths:
        shutil.copy(path, image_directory)
    home = get_home(site_directory)
    import_products(home, image_directory, DEFAULT_RETAILER_NAME)
    copy_analyses(analysed_homes, home)
    rebuild_index(home)
    return home


def load_feed_rows(dataset_directory: Path) -> list[FeedRow]:
    """Convert a dataset's `items.csv` into the rows of a products file, with whatever metadata it has."""
    return [
        {
            "id": item["item"],
            "title": item.get("title") or item["item"],
            "image_link": str(get_image_path(dataset_directory, item["item"])),
            "product_type": item["category"],
            "color": item.get("colour", ""),
            "gender": item.get("gender", ""),
        }
        for item in read_csv_rows(dataset_directory / "items.csv")
    ]


def import_feed_rows(site_directory: Path, rows: Sequence[FeedRow], retailer_name: str) -> None:
    site_directory.mkdir(parents=True, exist_ok=True)
    feed_path = site_directory / f"{retailer_name}.csv"
    with feed_path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    import_products(get_home(site_directory), feed_path, retailer_name)


def import_products(home: Path, source: Path, retailer_name: str) -> None:
    run_nearwear(home, "import", "products", source, "--retailer", retailer_name, "--full", "--yes")


def copy_analyses(source_homes: Iterable[Path], home: Path) -> None:
    """Copy the stored analyses of the images in `home` from those of `source_homes` that exist.

    Rows are keyed by the image's content and the analyser's fingerprint, so a build uses only those it would compute.
    """
    for source_file in filter(Path.exists, (SitePaths(source_home).database_file for source_home in source_homes)):
        with closing(sqlite3.connect(SitePaths(home).database_file)) as connection, connection:
            connection.execute("ATTACH DATABASE ? AS source", [str(source_file)])
            for table in (StoredSegmentation.__tablename__, StoredGarment.__tablename__):
                connection.execute(
                    f"INSERT OR IGNORE INTO main.{table} SELECT * FROM source.{table} "
                    "WHERE image_hash IN (SELECT hash FROM main.image)"
                )


def rebuild_index(home: Path) -> None:
    SitePaths(home).index_file.unlink(missing_ok=True)
    run_nearwear(home, "build")
