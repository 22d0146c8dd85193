from zipfile import ZipFile

import pytest
from PIL import Image
from sqlalchemy import text

from search.catalogue.database import migration_transaction, upgrade_schema
from tests.support.image_host import create_tiny_image
from tests.support.images import encode_image, render_product_image
from tests.support.jobs import count_images
from webapp.services.backup import create_backup


@pytest.mark.usefixtures("database_url")
def test_upgrade_deletes_only_files_that_are_not_images(harness, monkeypatch):
    site = harness.site
    monkeypatch.delitem(Image.OPEN, "HEIF", raising=False)
    invalid_files = [
        b"password=hunter2",
        b"<html>",
        b"\xff\xd8\xff\xe0secret",
        render_product_image("red-dress")[:3000],
    ]
    oversized_image = encode_image(Image.new("1", (70_000, 1)), "PNG")
    valid_files = [create_tiny_image(1), oversized_image, b"\0\0\0\x18ftypheic" + bytes(20)]
    image_hashes = [site.image_store.add_image(data) for data in (*valid_files, *invalid_files)]
    with migration_transaction(site.paths, site.settings.database_url) as connection:
        upgrade_schema(connection, "0004")
        for statement in (
            "INSERT INTO retailer (id, name, approved, reports_stock) VALUES (1, 'Acme', true, false)",
            "INSERT INTO product (id, retailer_id, external_id, region) VALUES (1, 1, 'A', 0)",
            "INSERT INTO colourway (id, product_id, name) VALUES (1, 1, '')",
        ):
            connection.execute(text(statement))
        parameters = [{"hash": image_hash} for image_hash in image_hashes]
        connection.execute(text("INSERT INTO image (hash) VALUES (:hash)"), parameters)
        statement = (
            "INSERT INTO colourway_image (colourway_id, image_hash, is_main, source) VALUES (1, :hash, true, '')"
        )
        connection.execute(text(statement), parameters)

    assert count_images(site) == (3, 3)
    with ZipFile(create_backup(site, harness.directory / "backup.zip")) as backup:
        backup_images = {backup.read(name) for name in backup.namelist() if name.startswith("pictures/")}
    assert backup_images == set(valid_files)
