"""Times each command and the search API on real photos, against the SigLIP baseline."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import requests
from PIL import Image, ImageOps

from scripts.benchmark.timing import print_header, print_timing, time_interleaved
from scripts.support.baselines import SiglipBaseline
from scripts.support.command import build_environment, run_nearwear
from scripts.support.datasets import list_shop_images, load_phone_samples, load_street_samples
from scripts.support.measurement import measure_seconds
from scripts.support.server import run_server

IMAGE_COUNT = 240
QUERY_COUNT = 30
STORE_COUNT = 100
VARIANT_COUNT = 1_000
SHORT_ROUND_COUNT = 11
"""Rounds of text and outfit searches, including the warm-up."""
PHOTO_SIZES = {"640 px": (480, 640), "12 megapixels": (3024, 4032)}
NOISE_AMPLITUDE = 4
"""An upscaled photo is smooth and decodes too quickly. With this much noise its file is as large as a phone's."""


def generate_feeds(image_paths: Sequence[Path]) -> dict[str, list[str]]:
    """Return CSV lines by feed type. Every variant is in every store, which gives the largest responses."""
    store_rows = [
        f"{code},Store {code},{60.1 + code % 10 / 50},{24.8 + code // 10 / 25}" for code in range(STORE_COUNT)
    ]
    product_rows = []
    for variant_id in range(VARIANT_COUNT):
        size, product_id = divmod(variant_id, IMAGE_COUNT)
        product_rows.append(f"{variant_id},{product_id},Item,{size},9.90 EUR,{image_paths[product_id]}")
    stock_rows = [f"{variant_id},{code},4" for variant_id in range(VARIANT_COUNT) for code in range(STORE_COUNT)]
    return {
        "stores": ["store_code,name,latitude,longitude", *store_rows],
        "products": ["id,item_group_id,title,size,price,image_link", *product_rows],
        "stock": ["id,store_code,quantity", *stock_rows],
    }


def simulate_camera_photo(source_path: Path, size: tuple[int, int], output_directory: Path) -> Path:
    """Save a copy of a photo, padded to `size` (width, height) and with sensor-like noise, and return its path."""
    pixels = np.asarray(ImageOps.pad(Image.open(source_path).convert("RGB"), size, color="grey"))
    noise = np.random.default_rng(0).integers(-NOISE_AMPLITUDE, NOISE_AMPLITUDE + 1, (*pixels.shape[:2], 1), np.int16)
    output_path = output_directory / source_path.name
    Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(output_path, quality=92)
    return output_path


def post_search(server_url: str, photo_path: Path | None = None, **fields: str) -> None:
    # The empty part keeps the body multipart when there is no photo.
    files = {"photo": photo_path.read_bytes()} if photo_path else {"size": (None, b"")}
    form = {"lat": 60.17, "lon": 24.94, **fields}
    requests.post(f"{server_url}/api/v1/search", form, files=files).raise_for_status()


def time_commands(directory: Path, image_paths: Sequence[Path], query_path: Path, baseline: SiglipBaseline) -> None:
    """Create a site in `directory` through the command line, and time each command."""
    home = directory / "home"

    def time_command(label: str, *arguments: object, baseline_seconds: float | None = None) -> None:
        print_timing(label, measure_seconds(partial(run_nearwear, home, *arguments)), baseline_seconds)

    print_header("Commands, including start-up", "SigLIP")
    for kind, lines in generate_feeds(image_paths).items():
        feed_path = directory / f"{kind}.csv"
        feed_path.write_text("\n".join(lines) + "\n")
        time_command(f"import {kind}, {len(lines) - 1:,} rows", "import", kind, feed_path, "--retailer", "Chain")
    baseline_seconds = measure_seconds(partial(baseline.embed_images, image_paths))
    time_command(f"build, {IMAGE_COUNT} images", "build", baseline_seconds=baseline_seconds)
    time_command("build, no changes", "build")
    for command in ("search", "describe"):
        time_command(f"{command}, one photo", command, query_path)
    run_nearwear(home, "search", "--text", "shirt")  # The first text search on a machine exports the text model.
    time_command("search --text", "search", "--text", "green linen shirt")
    for command_line in ("--help", "status", "retailers list"):
        time_command(command_line, *command_line.split())
    time_command("backup", "backup", directory / "backup")


def time_search_api(server_url: str, directory: Path, query_paths: Sequence[Path], baseline: SiglipBaseline) -> None:
    for label, size in PHOTO_SIZES.items():
        photo_paths = [simulate_camera_photo(path, size, directory) for path in query_paths]
        rounds: list[list[Callable[[], object]]] = [
            [
                partial(post_search, server_url, path),
                partial(baseline.embed_images, [path]),
                partial(baseline.embed_images, [path], draft=True),
            ]
            for path in photo_paths[:1] + photo_paths
        ]
        seconds, baseline_seconds, draft_baseline_seconds = time_interleaved(rounds)
        print_timing(label, seconds, baseline_seconds)
        print_timing("  against SigLIP with draft decoding", seconds, draft_baseline_seconds)

    texts = [f"shirt number {index}" for index in range(SHORT_ROUND_COUNT)]
    print_timing("text", *time_interleaved([[partial(post_search, server_url, text=text)] for text in texts]))
    outfit_rounds = [
        [partial(post_search, server_url, path, outfit="true")] for path in query_paths[:SHORT_ROUND_COUNT]
    ]
    print_timing("outfit", *time_interleaved(outfit_rounds))


def benchmark_end_to_end(data_directory: Path) -> None:
    """Index shop images, and query them with street photos and flat lays from the test splits."""
    image_paths = list_shop_images(data_directory, "catalogue")[-IMAGE_COUNT:]
    query_paths = [
        sample.image_path
        for load_samples in (load_street_samples, load_phone_samples)
        for sample in load_samples(data_directory, "test")[-QUERY_COUNT // 2 :]
    ]
    baseline = SiglipBaseline()
    baseline.embed_images(image_paths[:1])  # Warm-up.
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        time_commands(directory, image_paths, query_paths[0], baseline)
        print_header(f"Search latency over HTTP, median of {QUERY_COUNT}", "SigLIP")
        with run_server(build_environment(directory / "home")) as server:
            time_search_api(server.url, directory, query_paths, baseline)
