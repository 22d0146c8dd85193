"""A test site that is populated through the same feed files that a retailer would send."""

import csv
import io
import os
import subprocess
from functools import cached_property

from geopy.distance import geodesic

from indexer.imports.dispatch import import_source
from indexer.imports.options import ImportOptions
from models.inference.checkpoints import DINOV2_MODEL
from scripts.support import command
from search.catalogue.images import compute_image_hash
from search.engine import SearchEngine
from search.geo.position import Position
from search.query.parameters import SearchQuery
from search.settings import Settings
from search.site import Site

NEARWEAR_EXECUTABLE = str(command.NEARWEAR_EXECUTABLE)
COMMAND_TIMEOUT_SECONDS = 600

ORIGIN = Position(60.17, 24.94)
"""The shopper's position in tests. Stores are placed due north of it."""


def get_ids(results):
    return [result.external_id for result in results]


class SiteHarness:
    """A site whose home is `directory / "home"`. Keyword arguments override its settings."""

    command = NEARWEAR_EXECUTABLE

    def __init__(self, directory, **settings):
        self.directory = directory
        home = directory / "home"
        self.site = Site(Settings(home=home, encoder=DINOV2_MODEL, **settings))
        self.environment = {
            **os.environ,
            "NEARWEAR_HOME": str(home),
            "NEARWEAR_ENCODER": DINOV2_MODEL,
            "NEARWEAR_CPUS": "1",  # The other cores run other tests.
            "NEARWEAR_DATABASE_URL": self.site.settings.database_url or "",
        }

    @cached_property
    def engine(self):
        return SearchEngine(self.site)

    def write_file(self, name, data):
        path = self.directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    def write_image(self, data):
        """Write an encoded image to a file, and return its path for use as an `image_link`."""
        return str(self.write_file(f"pictures/{compute_image_hash(data)[:16]}.jpg", data))

    def import_feed(self, kind, content, retailer="Acme", **options):
        """Import a feed from its file content, or from a list of row dicts."""
        if isinstance(content, list):
            content = _format_csv(content)
        feed_path = self.write_file(f"{kind}.csv", content)
        return import_source(self.site, kind, feed_path, ImportOptions(retailer, **options))

    def import_stores(self, retailer="Acme", full=False, **km_north):
        """Import a store per keyword: its name is the store code, and its value the distance north of `ORIGIN`."""
        rows = []
        for store_code, distance_km in km_north.items():
            point = geodesic(distance_km).destination((ORIGIN.latitude, ORIGIN.longitude), bearing=0)
            coordinates = {"latitude": point.latitude, "longitude": point.longitude}
            rows.append({"store_code": store_code, "name": store_code.title(), **coordinates})
        return self.import_feed("stores", rows, retailer, full=full)

    def import_products(self, *rows, **options):
        """Import product rows. `title` defaults to `id`, and `image` takes an encoded image."""
        rows = [{"title": row["id"], **row} for row in rows]
        for row in rows:
            if (image := row.pop("image", None)) is not None:
                row["image_link"] = self.write_image(image)
        return self.import_feed("products", rows, **options)

    def import_stock(self, *rows, **options):
        """Import `(id, store_code, quantity)` tuples."""
        columns = ("id", "store_code", "quantity")
        return self.import_feed("stock", [dict(zip(columns, row, strict=True)) for row in rows], **options)

    def search_photo(self, photo, **query_fields):
        return self.engine.search_photo("photo.jpg", photo, SearchQuery(**query_fields)).results

    def run_command(self, *arguments, **variables):
        """Run the installed `nearwear` in a subprocess. Keyword arguments are extra environment variables."""
        return subprocess.run(
            [self.command, *map(str, arguments)],
            env={**self.environment, **variables},
            cwd=self.directory,
            capture_output=True,
            text=True,
            timeout=COMMAND_TIMEOUT_SECONDS,
        )


def _format_csv(rows):
    header = list(dict.fromkeys(column for row in rows for column in row))
    output = io.StringIO()
    writer = csv.DictWriter(output, header)
    writer.writeheader()
    writer.writerows(rows)
    return output.getvalue()
