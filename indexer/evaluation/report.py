"""Renders an evaluation's recall, misses and hits as one self-contained HTML page."""

import base64
import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader
from PIL import Image

from indexer.evaluation.evaluator import RECALL_CUTOFFS, EvaluationResult, Evaluator
from models.atomic_write import write_atomically
from models.decoding import decode_image, read_image_file

THUMBNAIL_SIZE = (150, 180)
MAX_QUERIES_PER_SECTION = 60
RESULTS_PER_QUERY = 5


def write_report(evaluator: Evaluator, results: Sequence[EvaluationResult], path: Path) -> None:
    template = Environment(loader=PackageLoader(__package__, "."), autoescape=True).get_template("report.html")
    main_images_last = sorted(evaluator.gallery, key=lambda image: image.is_main)
    html = template.render(
        results=results,
        recall_cutoffs=RECALL_CUTOFFS,
        max_queries=MAX_QUERIES_PER_SECTION,
        results_per_query=RESULTS_PER_QUERY,
        encode_thumbnail=cache(_encode_thumbnail),
        get_image_path=evaluator.site.image_store.get_path,
        image_by_product_id={image.product_id: image for image in main_images_last},
    )
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(html, encoding="utf-8", errors="replace")


def _encode_thumbnail(image_path: Path) -> str:
    """Return the image's thumbnail as a data URL."""
    thumbnail = Image.fromarray(decode_image(read_image_file(image_path)))
    thumbnail.thumbnail(THUMBNAIL_SIZE)
    buffer = io.BytesIO()
    thumbnail.save(buffer, "JPEG")
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"
