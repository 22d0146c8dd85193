"""Feeds, database edits and counts for tests of import jobs and garbage collection."""

from typing import NamedTuple

from sqlalchemy import func, select

from search.catalogue.database import CacheScope
from search.catalogue.tables import StoredImage


class ImageCounts(NamedTuple):
    file_count: int
    row_count: int


def build_products_csv(website_url, *external_ids):
    """Return a products feed in which every product has the same image, served from `website_url`."""
    rows = (f"{external_id},Dress {external_id},{website_url}/red-dress.jpg\n" for external_id in external_ids)
    return "id,title,image_link\n" + "".join(rows)


def execute_statement(database, statement):
    with database.write_transaction(invalidates=CacheScope.ALL) as session:
        session.execute(statement)


def count_images(site):
    with site.database.read_transaction() as session:
        row_count = session.scalar(select(func.count()).select_from(StoredImage))
    return ImageCounts(len(list(site.paths.images_directory.glob("*/*"))), row_count)
