"""Describes the garments in a photo, without any catalogue or index."""

from pathlib import Path

from PIL import Image

from models.analysis import AnalysisInput
from models.atomic_write import write_atomically
from models.decoding import decode_image_with_size
from models.pipeline import GarmentAnalyser
from models.transforms import upsample_label_map
from models.visualization import draw_segmentation
from search.schemas import DescribeResponse, GarmentResponse

OVERLAY_JPEG_QUALITY = 90


def describe_photo(
    analyser: GarmentAnalyser,
    photo_name: str,
    photo: bytes,
    mask_path: Path | None = None,
    overlay_path: Path | None = None,
) -> DescribeResponse:
    """Analyse `photo`, and optionally save its segmentation.

    `mask_path` receives a PNG of the upright photo's size, with each pixel's `Region` as its value. `overlay_path`
    receives a JPEG of the segmentation drawn on the photo.
    """
    image, original_size = decode_image_with_size(photo)
    (analysis,) = analyser.analyse_images([AnalysisInput(image, data=photo)])
    if mask_path:
        with write_atomically(mask_path) as temporary_path:
            region_map = upsample_label_map(analysis.segmentation.region_map, *original_size)
            Image.fromarray(region_map).save(temporary_path, "PNG")
    if overlay_path:
        with write_atomically(overlay_path) as temporary_path:
            overlay = draw_segmentation(image, analysis.segmentation)
            Image.fromarray(overlay).save(temporary_path, "JPEG", quality=OVERLAY_JPEG_QUALITY)
    garments = [GarmentResponse.from_garment(garment) for garment in analysis.garments]
    return DescribeResponse(photo_name=photo_name, garments=garments)
