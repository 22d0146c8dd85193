"""Runs photos through the installed `nearwear` command, many per process because each start loads the networks."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from models.parallel import map_in_threads
from models.taxonomy import Region
from scripts.support.command import run_nearwear

Response = dict[str, Any]
"""One line of `--json` output."""


def run_photo_command(home: Path, command: str, photo_paths: Sequence[Path], *options: object) -> dict[Path, Response]:
    """Run `search` or `describe`, and return each photo's response."""
    print(f"{home.parent.name}: nearwear {command}", *options, f"({len(photo_paths)} photos)", file=sys.stderr)
    lines = run_nearwear(home, command, *photo_paths, *options, "--json").splitlines()
    return dict(zip(photo_paths, map(json.loads, lines), strict=True))


def search_garments(home: Path, garment_indices: Mapping[Path, int]) -> dict[Path, Response]:
    """Search for one garment of each photo, with one process per distinct index."""

    def search_batch(garment_index: int) -> dict[Path, Response]:
        photo_paths = [path for path, index in garment_indices.items() if index == garment_index]
        return run_photo_command(home, "search", photo_paths, "--garment", garment_index)

    batches = map_in_threads(search_batch, sorted(set(garment_indices.values())))
    return {path: response for batch in batches for path, response in batch.items()}


def find_garment_index(response: Response, region: Region) -> int | None:
    """Return the index of the most prominent garment of `region`, or None if none was detected."""
    indices = (index for index, garment in enumerate(response["garments"]) if garment["region"] == region.label)
    return next(indices, None)


def has_garment(response: Response) -> bool:
    return any(garment["region"] for garment in response["garments"])


def get_result_ids(response: Response) -> list[str]:
    return [result["id"] for result in response["results"]]
