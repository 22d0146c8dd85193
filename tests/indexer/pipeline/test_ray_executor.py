import socket
import subprocess
import sys

import pytest
from sqlalchemy import select

from indexer.pipeline.build import build_index
from indexer.pipeline.ray_executor import ClusterError
from search.catalogue.database import CacheScope
from search.catalogue.tables import StoredGarment
from tests.support.image_host import truncate_stored_image
from tests.support.images import DESIGNS, encode_image, open_image, render_product_image, render_query_photo
from tests.support.ray_cluster import run_ray_cluster
from tests.support.servers import wait_until
from tests.support.site import NEARWEAR_EXECUTABLE, SiteHarness


@pytest.fixture(scope="module")
def cluster():
    with run_ray_cluster() as cluster:
        yield cluster


def load_garment_data(harness):
    with harness.site.database.read_transaction() as session:
        return dict(session.execute(select(StoredGarment.image_hash, StoredGarment.data)).all())


def create_populated_harness(directory):
    """Return a site with 24 readable images and a truncated one."""
    directory.mkdir()
    harness = SiteHarness(directory)
    images = {
        f"{name}-{quality}": encode_image(open_image(render_product_image(name)), quality=quality)
        for name in DESIGNS
        for quality in (60, 80)
    }
    images["unreadable"] = render_product_image("green-tee")
    harness.import_products(*({"id": external_id, "image": image} for external_id, image in images.items()))
    truncate_stored_image(harness.site, images["unreadable"])
    return harness


def search_similarities(harness, name):
    return [(result.external_id, result.similarity) for result in harness.search_photo(render_query_photo(name))]


def test_worker_with_different_analyser_fingerprint_is_rejected(harness, cluster):
    harness.import_products({"id": "dress", "image": render_product_image("red-dress")})
    newer_driver = "import indexer.cli, models.pipeline; models.pipeline.FEATURES_VERSION = 999; indexer.cli.main()"
    command = [sys.executable, "-c", newer_driver, "build", "--ray", cluster.address]
    environment = harness.environment | cluster.environment
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert result.returncode == 1
    assert "features-999" in result.stderr
    assert "Install the same version on every node" in result.stderr
    assert "Traceback" not in result.stderr
    assert not load_garment_data(harness)


def test_distributed_build_equals_local_build_when_a_node_is_killed(tmp_path, cluster):
    local = create_populated_harness(tmp_path / "local")
    distributed = create_populated_harness(tmp_path / "distributed")
    build_index(local.site)

    command = [NEARWEAR_EXECUTABLE, "build", "--ray", cluster.address]
    environment = distributed.environment | cluster.environment
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        wait_until(lambda: load_garment_data(distributed) or process.poll() is not None)
        # The write lock blocks the build for as long as the kill takes.
        with distributed.site.database.write_transaction(invalidates=CacheScope.ALL):
            cluster.kill_second_node()
            assert len(load_garment_data(distributed)) < 24
        output = process.communicate(timeout=600)[0]
    assert "truncated" in output
    assert "24 analysed, 0 already known, 1 skipped" in output
    assert load_garment_data(distributed) == load_garment_data(local)
    for name in ("red-dress", "brown-shoes"):
        assert search_similarities(distributed, name) == search_similarities(local, name)


@pytest.mark.parametrize(
    ("address", "expected_message"),
    [
        ("127.0.0.1:{port}", "No Ray cluster is reachable at 127.0.0.1"),
        ("head", "HOST:PORT"),
        ("head:port", "HOST:PORT"),
    ],
)
def test_unreachable_or_malformed_address_is_reported(harness, address, expected_message):
    harness.import_products({"id": "dress", "image": render_product_image("red-dress")})
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        with pytest.raises(ClusterError, match=expected_message):
            build_index(harness.site, address.format(port=non_listening_socket.getsockname()[1]))


def test_missing_ray_error_names_the_extra(harness, monkeypatch):
    harness.import_products({"id": "dress", "image": render_product_image("red-dress")})
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(ClusterError, match=r"\.\[ray\]"):
        build_index(harness.site, "auto")
