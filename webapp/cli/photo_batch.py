"""Processes the photos of `nearwear search` or `nearwear describe` in parallel, and prints the responses in order."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from models.errors import ImageError

if TYPE_CHECKING:
    from search.schemas import DescribeResponse

ResponseT = TypeVar("ResponseT", bound="DescribeResponse")
TextFormatter = Callable[[ResponseT], Iterator[str]]

photos_argument = click.argument("photos", nargs=-1, type=click.Path(readable=False))
json_option = click.option("--json", "as_json", is_flag=True, help="Print one line of JSON a photo.")


def compute_threads_per_photo(photo_count: int) -> int:
    from models.cpus import count_usable_cpus

    return max(1, count_usable_cpus() // max(1, photo_count))


def print_response(response: ResponseT, format_lines: TextFormatter[ResponseT], *, as_json: bool) -> None:
    click.echo(response.model_dump_json() if as_json else "\n".join(format_lines(response)))


def process_photos(
    photo_paths: Sequence[str],
    process_photo: Callable[[str, bytes], ResponseT],
    format_lines: TextFormatter[ResponseT],
    *,
    as_json: bool,
) -> None:
    """Print `process_photo(path, data)` for each photo. After an `ImageError`, continue, then exit with status 1."""
    from models.decoding import read_image_file
    from models.parallel import map_in_threads

    def process_or_return_error(photo_path: str) -> ResponseT | ImageError:
        try:
            return process_photo(photo_path, read_image_file(Path(photo_path)))
        except ImageError as error:
            return error

    has_failed = False
    for photo_path, outcome in zip(photo_paths, map_in_threads(process_or_return_error, photo_paths), strict=True):
        if isinstance(outcome, ImageError):
            has_failed = True
            _print_error(click.format_filename(photo_path), outcome, as_json=as_json)
        else:
            print_response(outcome, format_lines, as_json=as_json)
    if has_failed:
        raise SystemExit(1)


def _print_error(photo_name: str, error: ImageError, *, as_json: bool) -> None:
    click.echo(f"Error: {photo_name}: {error}", err=True)
    if as_json:
        click.echo(json.dumps({"photo": photo_name, "error": str(error), "code": error.code}))
