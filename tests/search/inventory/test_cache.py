"""The cache reloads only changed retailers, and uses its file only where that is current."""

import errno
import threading
from random import Random

import numpy as np
import pytest
from sqlalchemy import delete, event

from indexer.pipeline.build import build_index
from search.catalogue.database import CacheScope
from search.catalogue.tables import Retailer
from search.inventory.cache import InventoryCache
from tests.support.image_host import create_tiny_image
from tests.support.images import render_product_image

RETAILER_NAMES = ("Acme", "Bolt", "Cord")


@pytest.fixture
def harness(harness, monkeypatch):
    """A site with three retailers, whose cache is saved after any change."""
    monkeypatch.setattr("search.inventory.cache.CACHE_WRITE_THRESHOLD", 1)
    for name in RETAILER_NAMES:
        harness.import_stores(name, a=1, b=2)
        rows = (
            {"id": external_id, "color": name, "image": create_tiny_image(ord(external_id))} for external_id in "xyz"
        )
        harness.import_products(*rows, retailer=name)
    return harness


@pytest.fixture
def cache_file(harness):
    return harness.site.paths.inventory_cache_file


def refresh_cache(harness, cache):
    """Return the cache's contents, and the number of retailers that it loaded from the database."""
    statements = []
    with harness.site.database.read_transaction() as session:
        event.listen(session.connection(), "before_cursor_execute", lambda *arguments: statements.append(arguments[2]))
        inventory = cache.refresh(session)
    contents = {
        version: [repr(table.tolist()) for table in tables] for version, tables in inventory.by_retailer.items()
    }
    return contents, sum("FROM variant" in statement for statement in statements)


def refresh_and_save(harness, cache):
    result = refresh_cache(harness, cache)
    previous_threads = set(threading.enumerate())
    cache.save_in_background()
    join_new_threads(previous_threads)
    return result


def join_new_threads(previous_threads):
    for thread in set(threading.enumerate()) - previous_threads:
        if not thread.daemon:
            thread.join()


@pytest.mark.usefixtures("database_url")
def test_cache_equals_fresh_load_after_any_change(harness, cache_file):
    rng = Random(0)
    cache = InventoryCache(cache_file)
    assert refresh_and_save(harness, cache)[1] == len(RETAILER_NAMES)
    for step in range(12):
        name, external_id = rng.choice(RETAILER_NAMES), rng.choice("xyz")
        if step % 3 == 0:
            row = {
                "id": external_id,
                "image": create_tiny_image(ord(external_id)),
                "size": step,
                "price": f"{step + 1} EUR",
            }
            harness.import_products(row, retailer=name)
        elif step % 3 == 1:
            harness.import_stock((external_id, "a", rng.randrange(2)), retailer=name)
        else:
            harness.import_stores(name, full=True, a=step, **{"b": 2} if step % 2 else {})
        expected, _ = refresh_and_save(harness, InventoryCache(harness.directory / f"{step}.npz"))
        assert refresh_and_save(harness, cache) == (expected, 1)
        assert refresh_and_save(harness, InventoryCache(cache_file))[0] == expected


@pytest.mark.usefixtures("database_url")
def test_restart_loads_only_retailers_changed_since_file_was_saved(harness, cache_file):
    def restart_cache():
        return refresh_and_save(harness, InventoryCache(cache_file))

    assert restart_cache()[1] == len(RETAILER_NAMES)
    assert restart_cache()[1] == 0
    harness.import_stock(("x", "a", 1), retailer="Bolt")
    contents, load_count = restart_cache()
    assert load_count == 1

    intact = cache_file.read_bytes()
    for damaged in (b"", intact[:-50], intact.replace(b"Cord", b"Card")):
        cache_file.write_bytes(damaged)
        assert restart_cache() == (contents, len(RETAILER_NAMES))

    with harness.site.database.write_transaction(invalidates=CacheScope.CATALOGUE) as session:
        session.execute(delete(Retailer).filter_by(name="Cord"))
    assert restart_cache()[1] == 0
    assert b"Cord" not in cache_file.read_bytes()


def test_file_is_read_by_layout_whatever_its_field_names(harness, cache_file):
    contents, _ = refresh_and_save(harness, InventoryCache(cache_file))
    with np.load(cache_file) as archive:
        arrays = dict(archive)
    assert arrays.keys() == {"contents.4", *(f"arr_{index}" for index in range(7))}
    arrays["arr_0"] = arrays["arr_0"].view([("a", "i4"), ("b", "i4"), ("c", "u4"), ("d", "i4")])
    np.savez(cache_file, **arrays)
    assert refresh_cache(harness, InventoryCache(cache_file)) == (contents, 0)


def test_file_is_written_only_by_an_explicit_save(harness, cache_file):
    cache = InventoryCache(cache_file)
    previous_threads = set(threading.enumerate())
    contents, _ = refresh_cache(harness, cache)
    join_new_threads(previous_threads)
    assert not cache_file.exists()

    cache.save_in_background()
    join_new_threads(previous_threads)
    assert refresh_cache(harness, InventoryCache(cache_file)) == (contents, 0)


def test_loading_a_snapshot_saves_the_file(harness, cache_file):
    harness.import_products({"id": "dress", "image": render_product_image("red-dress")})
    build_index(harness.site)
    previous_threads = set(threading.enumerate())
    harness.engine.warm_up()
    join_new_threads(previous_threads)
    assert refresh_cache(harness, InventoryCache(cache_file))[1] == 0


def test_small_inventory_is_not_saved(harness, cache_file, monkeypatch):
    monkeypatch.setattr("search.inventory.cache.CACHE_WRITE_THRESHOLD", 1_000)
    refresh_and_save(harness, InventoryCache(cache_file))
    assert not cache_file.exists()


@pytest.mark.parametrize(
    ("error_number", "expected_cause"), [(errno.ENOSPC, "The disk is full"), (errno.EACCES, "Write failed")]
)
def test_failed_save_is_logged_and_leaves_no_file(
    harness, cache_file, monkeypatch, caplog, error_number, expected_cause
):
    def fail_write(*arguments, **options):
        raise OSError(error_number, "Write failed")

    cache_file.write_bytes(b"outdated")
    monkeypatch.setattr(np, "savez", fail_write)
    cache = InventoryCache(cache_file)
    contents, _ = refresh_and_save(harness, cache)
    assert "The next start will be slower" in caplog.text
    assert expected_cause in caplog.text
    assert not list(cache_file.parent.glob(f"{cache_file.name}*"))
    assert refresh_cache(harness, cache) == (contents, 0)
