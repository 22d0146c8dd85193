"""The demo's product sources: synthetic images, a directory of photos, or a sample of a public clothing dataset."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path

from PIL import Image, ImageOps

from indexer.demo.examples import EXAMPLE_COUNT
from indexer.demo.synthetic.designs import GarmentDesign, generate_designs
from indexer.demo.synthetic.rendering import render_cutout, render_query_photo, render_studio_image
from indexer.download import DownloadError, download_url, fetch_in_parallel
from indexer.feeds.errors import FeedError
from indexer.feeds.formats.photo_bundle import partition_photos
from indexer.progress import track_progress
from models.atomic_write import write_atomically
from models.decoding import decode_image
from models.errors import ImageError

SYNTHETIC_STYLE_COUNT = 130
JPEG_QUALITY = 92
EXAMPLE_GARMENT_TYPES = ("dress", "sweater", "coat", "skirt", "shoes")

FLAT_LAY_SIZE = (660, 900)
FLAT_LAY_BACKGROUND = (214, 205, 190)

DATASET_PRODUCT_COUNT = 400
TITLES_BY_LABEL = {"Longsleeve": "Long-sleeved top", "Outwear": "Jacket", "Pants": "Trousers", "Body": "Bodysuit"}
"""For the dataset's labels that are not usable as product titles."""
NON_GARMENT_LABELS = ("", "Not sure", "Other", "Skip")


@dataclass(frozen=True)
class DemoProduct:
    """One colourway. Those with the same `group_id` are one product."""

    group_id: str
    title: str
    image_path: Path
    colour: str = ""
    is_synthetic: bool = False
    """Whether a department may be invented for it. That of a real photo is left to image analysis."""


@dataclass(frozen=True)
class DemoCatalogue:
    products: Sequence[DemoProduct]
    example_photo_paths: Sequence[Path]


def generate_synthetic_catalogue(output_directory: Path) -> DemoCatalogue:
    """Render product images, and as examples an outfit and photos of stocked garments. Existing files are reused."""

    def save_rendering(prefix: str, render: Callable[[GarmentDesign], Image.Image], design: GarmentDesign) -> Path:
        path = output_directory / f"{prefix}-{design.garment_type}-{design.seed}-{design.colour}.jpg"
        if not path.exists():
            with write_atomically(path) as temporary_path:
                render(design).save(temporary_path, "JPEG", quality=JPEG_QUALITY)
        return path

    designs = list(chain.from_iterable(generate_designs(SYNTHETIC_STYLE_COUNT)))
    products = []
    with track_progress("Drawing garments", len(designs)) as advance:
        for design in designs:
            image_path = save_rendering("studio", render_studio_image, design)
            group_id = f"{design.garment_type}-{design.seed}"
            products.append(
                DemoProduct(group_id, design.name, image_path, design.colour.capitalize(), is_synthetic=True)
            )
            advance(1)

    first_designs = {design.garment_type: design for design in reversed(designs)}
    outfit = save_rendering("outfit", partial(render_flat_lay, first_designs["t-shirt"]), first_designs["trousers"])
    photos = [save_rendering("snapshot", render_query_photo, first_designs[name]) for name in EXAMPLE_GARMENT_TYPES]
    return DemoCatalogue(products, [outfit, *photos])


def render_flat_lay(top: GarmentDesign, bottom: GarmentDesign) -> Image.Image:
    """Render a two-piece outfit laid out on a floor."""
    image = Image.new("RGB", FLAT_LAY_SIZE, FLAT_LAY_BACKGROUND)

    def paste_centred(design: GarmentDesign, top_edge: int, max_size: tuple[int, int]) -> None:
        cutout = render_cutout(design)
        garment = ImageOps.contain(cutout.crop(cutout.getbbox()), max_size)
        image.paste(garment, ((image.width - garment.width) // 2, top_edge), garment)

    paste_centred(top, top_edge=30, max_size=(420, 320))
    paste_centred(bottom, top_edge=370, max_size=(420, 500))
    return image


def read_photo_catalogue(directory: Path) -> DemoCatalogue:
    """Use every photo in `directory`, or a sample if it has the clothing dataset's layout."""
    labels_path = directory / "images.csv"
    if labels_path.exists() and (directory / "images").is_dir():
        return _create_dataset_catalogue(directory, _sample_labels(labels_path.read_bytes()))
    photos, _ = partition_photos(directory, str(directory))
    photo_paths = [Path(photo.source) for photo in photos]
    products = [
        DemoProduct(f"p{number}", re.sub("[-_]+", " ", path.stem), path) for number, path in enumerate(photo_paths, 1)
    ]
    return DemoCatalogue(products, photo_paths[:: max(1, len(photo_paths) // EXAMPLE_COUNT)])


def download_dataset_catalogue(output_directory: Path, base_url: str) -> DemoCatalogue:
    """Download a sample of the clothing dataset. Files that are already in `output_directory` are reused."""

    def fetch_file(name: str, validate: Callable[[bytes], object]) -> bytes:
        path = output_directory / name
        if not path.exists():
            data = download_url(f"{base_url.rstrip('/')}/{name}")
            validate(data)
            with write_atomically(path) as temporary_path:
                temporary_path.write_bytes(data)
        return path.read_bytes()

    def fetch_photo(image_id: str) -> None:
        with suppress(ImageError, DownloadError):  # The demo works without a few of its photos.
            fetch_file(f"images/{image_id}.jpg", decode_image)

    try:
        labels = _sample_labels(fetch_file("images.csv", _sample_labels))
    except (ImageError, DownloadError) as error:
        raise FeedError(
            f"The demo's photos couldn't be downloaded. {error} "
            "Check NEARWEAR_DEMO_PHOTOS_URL if you have set it, or omit --download."
        ) from error
    fetch_in_parallel(fetch_photo, labels)
    return _create_dataset_catalogue(output_directory, labels)


def _sample_labels(labels_csv: bytes) -> dict[str, str]:
    """Return labels by image id for a sample of adults' garments, drawn round-robin from the labels."""
    rows_by_label = defaultdict(list)
    for row in csv.DictReader(io.StringIO(labels_csv.decode("utf-8-sig", "replace"))):
        image_id, label = row.get("image") or "", row.get("label") or ""
        if re.fullmatch(r"[\w-]+", image_id) and label not in NON_GARMENT_LABELS and row.get("kids") != "True":
            rows_by_label[label].append((image_id, label))
    if not rows_by_label:
        raise FeedError("images.csv lists no garments. It needs the columns `image` and `label`.")
    interleaved: Iterable[tuple[str, str] | None] = chain.from_iterable(zip_longest(*rows_by_label.values()))
    return dict(list(filter(None, interleaved))[: DATASET_PRODUCT_COUNT + EXAMPLE_COUNT])


def _create_dataset_catalogue(directory: Path, labels: Mapping[str, str]) -> DemoCatalogue:
    products = [
        DemoProduct(image_id, TITLES_BY_LABEL.get(label, label), path)
        for image_id, label in labels.items()
        if (path := directory.absolute() / "images" / f"{image_id}.jpg").exists()
    ]
    if not products:
        raise FeedError(f"None of the photos that images.csv lists is in {directory / 'images'}.")
    # The examples are held out from the catalogue, as a shopper's own photo would be.
    held_out_count = min(EXAMPLE_COUNT, len(products) // 2)
    return DemoCatalogue(products[held_out_count:], [product.image_path for product in products[:held_out_count]])
