"""Draw real queries beside their first results from all catalogues together, for judging by eye.

Run `baseline_comparison` first with the same work directory, so that its analyses are reused.
"""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from textwrap import wrap

import click
from PIL import Image, ImageDraw, ImageFont, ImageOps
from sqlalchemy import select

from models.decoding import decode_image
from models.serialization import deserialize_garment
from scripts.retrieval.catalogues import (
    copy_analyses,
    get_home,
    get_image_path,
    import_feed_rows,
    load_feed_rows,
    rebuild_index,
)
from scripts.retrieval.query_sets import load_queries
from scripts.retrieval.searches import Response, run_photo_command
from scripts.support.datasets import load_phone_samples, load_street_samples
from scripts.support.options import data_directory_argument, work_directory_option
from search.catalogue.database import CacheScope
from search.catalogue.tables import StoredGarment
from search.settings import Settings
from search.site import Site

COMPLETE_CATALOGUES = ("looks", "views", "shop")
QUERIES_PER_DATASET = 20
RESULTS_PER_QUERY = 5
ROWS_PER_SHEET = 5
CELL_SIZE = (210, 250)
THUMBNAIL_SIZE = (200, 185)
CAPTION_COLUMNS = 34
CAPTION_LINES = 4
CAPTION_FONT = ImageFont.load_default(12)


def build_combined_site(data_directory: Path, work_directory: Path, listing_count: int) -> Path:
    """Build a site with each dataset as a retailer, and return its home directory."""
    rows_by_dataset = {name: load_feed_rows(data_directory / name) for name in COMPLETE_CATALOGUES}
    rows_by_dataset["listings"] = Random(0).sample(load_feed_rows(data_directory / "listings"), listing_count)
    site_directory = work_directory / "combined"
    for name, rows in rows_by_dataset.items():
        import_feed_rows(site_directory, rows, name)
    home = get_home(site_directory)
    copy_analyses([get_home(work_directory / name) for name in (*COMPLETE_CATALOGUES, "looks-feed")], home)
    reuse_main_garments(home)
    rebuild_index(home)
    return home


def reuse_main_garments(home: Path) -> None:
    """Store each image's main garment as the analysis for its own region too, which a feed that states it selects.

    This approximates a fresh analysis: the two differ if the stated region changes more than the selection.
    """
    with Site(Settings(home=home)).database.write_transaction(invalidates=CacheScope.NONE) as session:
        for row in session.scalars(select(StoredGarment).filter_by(region=0)).all():
            region = deserialize_garment(row.data).region
            key = {"image_hash": row.image_hash, "region": region, "analyser_fingerprint": row.analyser_fingerprint}
            if region and not session.get(StoredGarment, key):
                session.add(StoredGarment(**key, data=row.data))


def sample_photos(data_directory: Path) -> list[Path]:
    populations = [
        [query.photo_path for query in load_queries(data_directory / "looks")],
        [sample.image_path for sample in load_street_samples(data_directory, "test")],
        [sample.image_path for sample in load_phone_samples(data_directory, "test")],
    ]
    return [path for population in populations for path in Random(0).sample(population, QUERIES_PER_DATASET)]


def draw_cell(image_path: Path, caption: str, box: Sequence[float] | None = None) -> Image.Image:
    thumbnail = ImageOps.contain(Image.fromarray(decode_image(image_path.read_bytes())), THUMBNAIL_SIZE)
    if box:
        corners = [edge * side for edge, side in zip(box, thumbnail.size * 2, strict=True)]
        ImageDraw.Draw(thumbnail).rectangle(corners, outline="lime", width=2)
    cell = Image.new("RGB", CELL_SIZE, "white")
    cell.paste(thumbnail)
    lines = [line for paragraph in caption.splitlines() for line in wrap(paragraph, CAPTION_COLUMNS)]
    text = "\n".join(lines[:CAPTION_LINES])
    ImageDraw.Draw(cell).text((0, THUMBNAIL_SIZE[1]), text, fill="black", font=CAPTION_FONT, spacing=2)
    return cell


def draw_row(data_directory: Path, query_number: int, photo_path: Path, response: Response) -> list[Image.Image]:
    garment = response["garments"][response["chosen"]]
    description = garment["description"] if garment["region"] else "no garment"
    verdict = "NOTHING CLOSE" if response["nothing_close"] else ""
    cells = [draw_cell(photo_path, f"{query_number}. {description}\n{verdict}", garment["box"])]
    for result in response["results"][:RESULTS_PER_QUERY]:
        caption = (
            f"{result['match']}, {result['department'] or 'unknown'}, {result['retailer']}\n{result['description']}"
        )
        cells.append(draw_cell(get_image_path(data_directory / result["retailer"], result["id"]), caption))
    return cells


def draw_sheet(rows: Sequence[Sequence[Image.Image]]) -> Image.Image:
    cell_width, cell_height = CELL_SIZE
    sheet = Image.new("RGB", ((1 + RESULTS_PER_QUERY) * cell_width, len(rows) * cell_height), "white")
    for row_index, cells in enumerate(rows):
        for column_index, cell in enumerate(cells):
            sheet.paste(cell, (column_index * cell_width, row_index * cell_height))
    return sheet


@click.command(help=__doc__)
@data_directory_argument
@work_directory_option
@click.option(
    "--listings",
    "listing_count",
    type=click.IntRange(min=1),
    default=200,
    show_default=True,
    help="The number of products to sample from listings/.",
)
def main(data_directory: Path, work_directory: Path, listing_count: int) -> None:
    home = build_combined_site(data_directory, work_directory, listing_count)
    responses = run_photo_command(home, "search", sample_photos(data_directory))
    rows = [
        draw_row(data_directory, query_number, photo_path, response)
        for query_number, (photo_path, response) in enumerate(responses.items(), start=1)
    ]
    for start in range(0, len(rows), ROWS_PER_SHEET):
        sheet_path = work_directory / f"contact-sheet-{start // ROWS_PER_SHEET + 1:02}.png"
        draw_sheet(rows[start : start + ROWS_PER_SHEET]).save(sheet_path)
        print(sheet_path)


if __name__ == "__main__":
    main()
