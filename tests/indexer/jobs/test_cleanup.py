from sqlalchemy import select

from indexer.jobs.cleanup import delete_outdated_analyses, delete_unreferenced_images
from search.catalogue.database import CacheScope
from search.catalogue.tables import StoredGarment, StoredSegmentation
from tests.support.images import render_product_image
from tests.support.jobs import count_images
from tests.support.servers import run_http_server


def test_replaced_image_is_deleted_except_during_import(portal):
    for image_name in ("red-dress", "blue-dress"):
        portal.import_products({"id": "A", "image": render_product_image(image_name)})
    cleanup_results = []

    def run_cleanup_and_serve_image(_):
        cleanup_results.append(delete_unreferenced_images(portal.site))
        return 200, {}, render_product_image("green-tee")

    with run_http_server(run_cleanup_and_serve_image) as (url, _):
        portal.import_products({"id": "B", "image_link": url})
    assert (cleanup_results, count_images(portal.site)) == ([False], (3, 3))

    portal.import_products({"id": "B", "image_link": ""}, full=True)
    assert delete_unreferenced_images(portal.site) is True
    assert count_images(portal.site) == (2, 2), "a withdrawn product keeps its image, because it may be listed again"


def test_analyses_of_older_versions_are_deleted_and_those_of_other_encoders_kept(harness, analyser):
    database = harness.site.database
    harness.import_products({"id": "A", "image": render_product_image("red-dress")})
    (image_hash,) = harness.site.image_store
    current_fingerprints = {analyser.fingerprint, analyser.fingerprint.replace("dinov2", "other")}
    outdated_fingerprints = {analyser.fingerprint.replace("features-", "features-0"), "parser-0 features-1 x"}
    with database.write_transaction(invalidates=CacheScope.NONE) as session:
        for fingerprint in (*current_fingerprints, *outdated_fingerprints):
            session.add(StoredGarment(image_hash=image_hash, region=0, analyser_fingerprint=fingerprint, data=b""))
        for fingerprint in (analyser.segmenter.fingerprint, "parser-0"):
            session.add(StoredSegmentation(image_hash=image_hash, segmenter_fingerprint=fingerprint, data=b""))

    delete_outdated_analyses(database, harness.site.settings.model_cache)
    with database.read_transaction() as session:
        assert set(session.scalars(select(StoredGarment.analyser_fingerprint))) == current_fingerprints
        segmenter_fingerprints = session.scalars(select(StoredSegmentation.segmenter_fingerprint)).all()
        assert segmenter_fingerprints == [analyser.segmenter.fingerprint]
