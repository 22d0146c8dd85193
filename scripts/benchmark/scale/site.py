"""Writes a synthetic catalogue directly into a site's database and index, without image files."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from indexer.demo.retailers import OPENING_HOURS
from indexer.demo.synthetic.designs import generate_designs
from models.arrays import FloatArray, IntArray
from models.garment import Garment
from models.inference.runtime import InferenceRuntime
from models.pipeline import GarmentAnalyser
from models.taxonomy import Region
from scripts.benchmark.scale.catalogue import IMAGES_PER_PRODUCT, SIZES, SyntheticCatalogue, SyntheticQuery
from scripts.support.analysis import analyse_designs
from search.catalogue import tables
from search.catalogue.analyses import IndexEntry
from search.catalogue.database import CacheScope
from search.index.index import SearchIndex, compute_entry_key
from search.index.inverted_file import InvertedFile
from search.index.projection import COLOUR_DIMENSIONS, COLOUR_SCALE, EMBEDDING_DIMENSIONS, FeatureProjection
from search.index.storage import save_index
from search.query.features import QueryFeatures
from search.ranking.scoring import IMAGE_WEIGHTS
from search.settings import Settings
from search.site import Site

TableColumns = dict[str, Any]
"""Each column's values: an array with one element per row, or one value for all rows."""

TEMPLATE_GARMENT_COUNT = 12


class SyntheticSite:
    """A site whose database ids are the catalogue's indices plus 1, and whose feature projection is the identity."""

    def __init__(self, catalogue: SyntheticCatalogue, home: Path) -> None:
        """Open the site in `home`, and populate it unless an earlier run has."""
        self.site = Site(Settings(home=home, database_url=None))
        self._analyser = GarmentAnalyser(InferenceRuntime(self.site.settings.model_cache), self.site.settings.encoder)
        designs = [colourways[0] for colourways in generate_designs(TEMPLATE_GARMENT_COUNT)]
        self._templates = [analysis.selected_garment for analysis in analyse_designs(self._analyser, designs)]
        if not self.site.paths.index_file.exists():
            with self.site.database.write_transaction(invalidates=CacheScope.ALL) as session:
                for table, columns in _generate_tables(catalogue, self._analyser.fingerprint):
                    _insert_rows(session, table.__tablename__, columns)
            save_index(self._build_index(catalogue), self.site.paths.index_file)

    def build_query_features(self, query: SyntheticQuery) -> QueryFeatures:
        """Return features that the site's index projects to `query.vector`."""
        garment = self._templates[0]
        assert garment.features
        assert garment.features.embedding is not None
        embedding, colour = np.split(query.vector, [EMBEDDING_DIMENSIONS])
        colour = colour * COLOUR_SCALE / IMAGE_WEIGHTS.colour
        features = replace(
            garment.features,
            embedding=_pad_with_zeros(embedding, len(garment.features.embedding)),
            colour_histogram=_pad_with_zeros(colour, len(garment.features.colour_histogram)),
        )
        return QueryFeatures(self._analyser.feature_space, [replace(garment, features=features)], 0)

    def _build_index(self, catalogue: SyntheticCatalogue) -> SearchIndex:
        """Give every image the first template's attributes, and cycle through the templates' visual words."""
        entries = [IndexEntry(_make_image_hash(-1 - index), 0) for index in range(len(self._templates))]
        template_index = SearchIndex.fit(self._analyser, self._templates, len(self._templates))
        template_index = template_index.with_entries(zip(entries, self._templates, strict=True))
        image_count = catalogue.image_count
        template_words = template_index.inverted_file
        tiled_words = template_words.concatenate([template_words] * (image_count // len(template_index)))
        row_offsets = tiled_words.row_offsets[: image_count + 1]
        return replace(
            template_index,
            metadata=replace(template_index.metadata, fitted_count=image_count),
            projection=_create_identity_projection(self._templates[0]),
            keys=np.array([compute_entry_key(_make_image_hash(image), 0) for image in range(image_count)]),
            label_codes=template_index.label_codes[:1].repeat(image_count, 0),
            vectors=catalogue.vectors,
            inverted_file=InvertedFile(tiled_words.postings[: row_offsets[-1]], row_offsets),
        )


def _make_image_hash(image: int) -> str:
    return sha256(b"%d" % image).hexdigest()


def _pad_with_zeros(vector: FloatArray, length: int) -> FloatArray:
    return np.pad(vector, (0, length - len(vector))).astype(np.float32)


def _create_identity_projection(garment: Garment) -> FeatureProjection:
    """Return a projection that only truncates features of the same length as `garment`'s."""
    assert garment.features
    assert garment.features.embedding is not None
    embedding_axes = np.eye(len(garment.features.embedding), EMBEDDING_DIMENSIONS, dtype=np.float32)
    colour_axes = np.eye(len(garment.features.colour_histogram), COLOUR_DIMENSIONS, dtype=np.float32)
    means = np.zeros((2, len(Region), len(embedding_axes)), np.float32)
    return FeatureProjection(means, embedding_axes, colour_axes)


def _generate_tables(
    catalogue: SyntheticCatalogue, analyser_fingerprint: str
) -> Iterator[tuple[type[tables.Base], TableColumns]]:
    """Yield each table with its contents, in foreign key order."""
    rng = np.random.default_rng(0)
    retailer_ids = _make_ids(catalogue.retailer_count)
    yield tables.Retailer, {"id": retailer_ids, "name": retailer_ids, "approved": 1}

    store_ids = _make_ids(catalogue.store_count)
    store_columns = {
        "id": store_ids,
        "code": store_ids,
        "name": store_ids,
        "retailer_id": catalogue.store_retailers + 1,
        "withdrawn": 0,
        "last_full_list": 1,
        "latitude": catalogue.store_coordinates[:, 0],
        "longitude": catalogue.store_coordinates[:, 1],
        "time_zone": "Europe/Paris",
        "hours": rng.choice(OPENING_HOURS, len(store_ids)),
    }
    yield tables.Store, store_columns

    product_ids = _make_ids(catalogue.product_count)
    product_retailer_ids = catalogue.product_retailers + 1
    yield (
        tables.Product,
        {"id": product_ids, "external_id": product_ids, "retailer_id": product_retailer_ids, "region": 0},
    )
    yield tables.Colourway, {"id": product_ids, "product_id": product_ids, "name": ""}

    offer_variant_keys = catalogue.offer_products * len(SIZES) + catalogue.offer_sizes
    variant_keys, offer_variants = np.unique(offer_variant_keys, return_inverse=True)
    variant_products, variant_sizes = np.divmod(variant_keys, len(SIZES))
    product_prices = rng.integers(3, 40, len(product_ids)) * 5000 - 100
    variant_columns = {
        "id": _make_ids(len(variant_keys)),
        "external_id": variant_keys,
        "retailer_id": product_retailer_ids[variant_products],
        "colourway_id": variant_products + 1,
        "title": "Item",
        "price": product_prices[variant_products],
        "currency": "EUR",
        "size": np.array(SIZES)[variant_sizes],
        "first_full_list": 1,
        "sold_out": 0,
        "withdrawn": 0,
    }
    yield tables.Variant, variant_columns

    store_order = catalogue.offer_stores.argsort(kind="stable")  # The order in which imports write offers.
    offer_columns = {
        "variant_id": offer_variants[store_order] + 1,
        "store_id": catalogue.offer_stores[store_order] + 1,
        "availability": "IN_STOCK",
        "quantity": 2,
        "confirmed_at": str(tables.get_utc_now()),
    }
    yield tables.Offer, offer_columns

    hashes = np.array([_make_image_hash(image) for image in range(catalogue.image_count)], object)
    colourway_ids = product_ids.repeat(IMAGES_PER_PRODUCT)
    yield tables.StoredImage, {"hash": hashes}
    yield (
        tables.ColourwayImage,
        {"colourway_id": colourway_ids, "image_hash": hashes, "is_main": 1, "source": "synthetic"},
    )
    garment_columns = {"image_hash": hashes, "region": 0, "analyser_fingerprint": analyser_fingerprint, "data": b""}
    yield tables.StoredGarment, garment_columns


def _make_ids(count: int) -> IntArray:
    return np.arange(1, count + 1)


def _insert_rows(session: Session, table_name: str, columns: TableColumns) -> None:
    """Insert through SQLite's own cursor, so the values must be in their stored form."""
    values = [column.tolist() if isinstance(column, np.ndarray) else repeat(column) for column in columns.values()]
    cursor = session.connection().connection.cursor()
    cursor.execute("PRAGMA cache_size=-1000000")
    statement = f"INSERT INTO {table_name} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    cursor.executemany(statement, zip(*values, strict=False))  # type: ignore[arg-type]
