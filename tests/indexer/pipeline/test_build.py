import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import func, select

from indexer.jobs.cleanup import delete_unreferenced_images
from indexer.pipeline.build import build_index
from search.catalogue.tables import StoredGarment, StoredSegmentation
from search.errors import NotReadyError
from search.index.storage import load_index
from tests.support.image_host import truncate_stored_image
from tests.support.images import DESIGNS, encode_image, open_image, render_product_image, render_query_photo
from tests.support.site import get_ids


def count_rows(harness, model):
    with harness.site.database.read_transaction() as session:
        return session.scalar(select(func.count()).select_from(model))


@pytest.mark.parametrize("method", ["fused", "words"])
def test_index_of_one_product_separates_same_from_different_garment(harness, method):
    harness.import_products({"id": "only", "image": render_product_image("red-dress")})
    build_index(harness.site)
    assert harness.search_photo(render_product_image("red-dress"), method=method)[0].similarity > 0.97
    assert harness.search_photo(render_product_image("brown-shoes"), method=method)[0].similarity < 0.5


@pytest.mark.usefixtures("database_url")
def test_build_analyses_only_new_images_and_reports_unreadable_ones(harness):
    damaged_image = render_product_image("blue-dress")
    harness.import_products(
        {"id": "dress", "image": render_product_image("red-dress")}, {"id": "bad", "image": damaged_image}
    )
    truncate_stored_image(harness.site, damaged_image)
    summary = build_index(harness.site)
    assert (summary.analysed_count, summary.reused_count) == (1, 0)
    (issue,) = summary.skipped
    assert issue.location.endswith(".jpg")
    assert "truncated" in issue.reason

    modified_at = harness.site.paths.index_file.stat().st_mtime_ns
    assert build_index(harness.site).analysed_count == 0
    assert harness.site.paths.index_file.stat().st_mtime_ns == modified_at

    harness.import_products({"id": "bad", "image": render_product_image("green-tee")})
    assert str(build_index(harness.site)).endswith("1 analysed, 1 already known, 0 skipped.")


def test_deleted_image_is_reanalysed_even_if_index_still_contains_it(harness):
    harness.import_products({"id": "dress", "image": render_product_image("red-dress")})
    build_index(harness.site)
    harness.import_products({"id": "dress", "image": render_product_image("blue-dress")})
    assert delete_unreferenced_images(harness.site)
    harness.import_products({"id": "dress", "image": render_product_image("red-dress")})
    assert count_rows(harness, StoredGarment) == 0
    assert build_index(harness.site).analysed_count == 1
    assert count_rows(harness, StoredGarment) == 1


def test_outfit_image_shared_by_two_products_gives_two_garments_from_one_segmentation(harness):
    halves = [open_image(render_product_image(name)) for name in ("green-tee", "black-trousers")]
    outfit = encode_image(Image.fromarray(np.hstack(halves)))
    harness.import_products(
        {"id": "1", "title": "Crew tee", "image": outfit}, {"id": "2", "title": "Chinos", "image": outfit}
    )
    build_index(harness.site)
    assert get_ids(harness.search_photo(render_query_photo("green-tee"))) == ["1", "2"]
    assert get_ids(harness.search_photo(render_query_photo("black-trousers"))) == ["2", "1"]
    assert (count_rows(harness, StoredSegmentation), count_rows(harness, StoredGarment)) == (1, 2)


def test_build_without_readable_images_reports_the_cause(harness):
    with pytest.raises(NotReadyError, match="no images"):
        build_index(harness.site)
    harness.import_products({"id": "bad", "image": render_product_image("red-dress")})
    truncate_stored_image(harness.site, render_product_image("red-dress"))
    with pytest.raises(NotReadyError, match="truncated"):
        build_index(harness.site)


def test_killed_build_keeps_previous_index_and_resumes(harness):
    harness.import_products({"id": "old", "image": render_product_image("red-dress")})
    build_index(harness.site)
    qualities = (60, 70, 80)
    for name in DESIGNS:
        for quality in qualities:
            data = encode_image(open_image(render_product_image(name)), quality=quality)
            harness.write_file(f"photos/{name}-{quality}.jpg", data)
    total_count = 1 + len(DESIGNS) * len(qualities)

    command = [sys.executable, "-m", "indexer", "build", harness.directory / "photos"]
    with subprocess.Popen(command, env=harness.environment, stdout=subprocess.DEVNULL) as process:
        while count_rows(harness, StoredGarment) == 1 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    saved_count = count_rows(harness, StoredGarment)
    assert 1 < saved_count < total_count
    assert get_ids(harness.search_photo(render_query_photo("green-tee"))) == ["old"]

    summary = build_index(harness.site)
    assert (summary.analysed_count, summary.reused_count) == (total_count - saved_count, saved_count)
    assert get_ids(harness.search_photo(render_query_photo("green-tee")))[0].startswith("green-tee")


def test_build_removes_vectors_of_withdrawn_products(harness):
    dress, tee = ({"id": name, "image": render_product_image(name)} for name in ("red-dress", "green-tee"))
    harness.import_products(dress, tee)
    build_index(harness.site)
    harness.import_products(dress, full=True)
    build_index(harness.site)
    assert len(load_index(harness.site.paths.index_file)) == 1


def test_unreadable_index_is_rebuilt_from_stored_analyses(harness):
    harness.import_products({"id": "dress", "image": render_product_image("red-dress")})
    build_index(harness.site)
    harness.site.paths.index_file.write_text("not an index")
    summary = build_index(harness.site)
    assert (summary.analysed_count, summary.reused_count) == (0, 1)
    assert len(load_index(harness.site.paths.index_file)) == 1
