"""`nearwear describe`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from indexer.cli import open_site
from models.errors import NearwearError
from webapp.cli.photo_batch import compute_threads_per_photo, json_option, photos_argument, process_photos

if TYPE_CHECKING:
    from search.schemas import DescribeResponse

DIRECTORY = click.Path(file_okay=False, path_type=Path)


@click.command("describe")
@photos_argument
@click.option("--masks", "mask_directory", type=DIRECTORY, help="Write <stem>.png masks here.")
@click.option(
    "--draw",
    "overlay_directory",
    type=DIRECTORY,
    help="Write <stem>.jpg here: the photo with its masks, joints and hem line.",
)
@click.option(
    "--retailer", "retailer_name", metavar="NAME", help="In place of photos: print this catalogue's attributes as CSV."
)
@json_option
def describe_command(
    photos: Sequence[str],
    mask_directory: Path | None,
    overlay_directory: Path | None,
    retailer_name: str | None,
    as_json: bool,
) -> None:
    """Name the garments in each photo, or in a retailer's catalogue."""
    if retailer_name and not (photos or mask_directory or overlay_directory or as_json):
        from indexer.attribute_export import export_attributes

        click.echo(export_attributes(open_site(), retailer_name), nl=False)
    elif photos and not retailer_name:
        _describe_photos(photos, mask_directory, overlay_directory, as_json=as_json)
    else:
        raise click.UsageError("Give photos, or --retailer alone.")


def _describe_photos(
    photo_paths: Sequence[str], mask_directory: Path | None, overlay_directory: Path | None, *, as_json: bool
) -> None:
    from indexer.pipeline.encoder_choice import get_site_encoder
    from models.inference.runtime import InferenceRuntime
    from models.pipeline import GarmentAnalyser
    from search.photo_description import describe_photo

    mask_paths = _build_output_paths(photo_paths, mask_directory, ".png")
    overlay_paths = _build_output_paths(photo_paths, overlay_directory, ".jpg")
    site = open_site(allow_new=True)
    settings = site.settings
    runtime = InferenceRuntime(settings.model_cache, settings.device, compute_threads_per_photo(len(photo_paths)))
    analyser = GarmentAnalyser(runtime, get_site_encoder(site))

    def process_photo(photo_path: str, photo: bytes) -> "DescribeResponse":
        photo_name = click.format_filename(photo_path)
        return describe_photo(analyser, photo_name, photo, mask_paths.get(photo_path), overlay_paths.get(photo_path))

    process_photos(photo_paths, process_photo, _format_response, as_json=as_json)


def _build_output_paths(photo_paths: Sequence[str], output_directory: Path | None, suffix: str) -> dict[str, Path]:
    """Map each photo to its output file. Raise if one would overwrite a photo or another photo's output."""
    if output_directory is None:
        return {}
    output_paths = {photo_path: output_directory / f"{Path(photo_path).stem}{suffix}" for photo_path in photo_paths}
    used_paths = {Path(photo_path).resolve() for photo_path in photo_paths}
    for photo_path, output_path in output_paths.items():
        if output_path.resolve() in used_paths:
            raise NearwearError(
                f"The output for {photo_path} would overwrite {output_path}. "
                "Rename the photo, or use another output directory."
            )
        used_paths.add(output_path.resolve())
    return output_paths


def _format_response(response: "DescribeResponse") -> Iterator[str]:
    yield response.photo_name or ""
    for garment_index, garment in enumerate(response.garments):
        description = garment.description if garment.region else "no garment found; the whole photo"
        box = ",".join(f"{edge:.2f}" for edge in garment.box)
        colours = ", ".join(f"{colour.name} {colour.fraction:.0%}" for colour in garment.colours)
        yield f"{garment_index:3}. {description} · box {box} · {colours}"
