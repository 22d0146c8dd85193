"""Filtered vector search with Qdrant, LanceDB and faiss. Each builds its index once, in a directory of its own.

All of them receive the dequantized vectors of Nearwear's index, so they search exactly the same values.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from shutil import rmtree
from typing import Any, NamedTuple, Protocol

import faiss
import lancedb
import numpy as np
import pyarrow
import qdrant_edge as qdrant

from models.arrays import FloatArray, IntArray
from scripts.benchmark.scale.catalogue import IMAGES_PER_PRODUCT, SIZES, SyntheticCatalogue

NPROBE_VALUES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024)
HNSW_EF_VALUES = (32, 48, 64, 96, 128, 192, 256, 384, 512, 1024, 2048)
ANY_STORE = 10**6
"""The store index in a tag that means "in stock in some store"."""
ANY_SIZE = len(SIZES)


class VectorSearchBaseline(Protocol):
    @property
    def parameter_sweeps(self) -> Sequence[Sequence[Any]]:
        """One sequence of `search_top_k` parameters per search mode, from the fastest to the most accurate."""

    def search_top_k(
        self, vector: FloatArray, stores: IntArray | None, size_index: int | None, k: int, parameters: Any, /
    ) -> tuple[IntArray, FloatArray]:
        """Return the `k` most similar images in stock in these stores and this size, and their similarities.

        None means any store, or any size.
        """


def _encode_tag(store: Any, size_index: Any) -> Any:
    """Pack a store and a size (None for any) into one integer, so that a filter can require both of the same offer.

    Both may be arrays.
    """
    return store * (ANY_SIZE + 1) + (ANY_SIZE if size_index is None else size_index)


def _generate_image_tags(catalogue: SyntheticCatalogue, images: IntArray) -> Iterator[list[int]]:
    for product in (images // IMAGES_PER_PRODUCT).tolist():
        offers = slice(*catalogue.offer_offsets[product : product + 2])
        stores, sizes = catalogue.offer_stores[offers], catalogue.offer_sizes[offers]
        tags = (_encode_tag(stores, sizes), _encode_tag(stores, None), _encode_tag(ANY_STORE, sizes))
        yield list(set(np.concatenate(tags).tolist()))


def _get_filter_tags(stores: IntArray | None, size_index: int | None) -> list[int] | None:
    """Return the tags of which a result must have at least one, or None for no filter."""
    if stores is None:
        return None if size_index is None else [_encode_tag(ANY_STORE, size_index)]
    return _encode_tag(stores, size_index).tolist()


def _split_images_in_stock(catalogue: SyntheticCatalogue) -> Iterator[IntArray]:
    """Yield chunks of the images that have offers. Omitting the others lets an unrestricted search skip the filter."""
    has_offers = np.diff(catalogue.offer_offsets) > 0
    for images in catalogue.split_images():
        yield images[has_offers[images // IMAGES_PER_PRODUCT]]


def _ensure_index(directory: Path, build_index: Callable[[Path], None]) -> None:
    """Unless `directory` exists, build it under a temporary name, so that an interrupted build is not reused."""
    if directory.exists():
        return
    partial_directory = directory.with_suffix(".partial")
    rmtree(partial_directory, ignore_errors=True)
    partial_directory.mkdir(parents=True)
    build_index(partial_directory)
    partial_directory.rename(directory)


class QdrantParameters(NamedTuple):
    hnsw_ef: int
    """0 selects exact search."""
    use_acorn: bool


class QdrantBaseline:
    """HNSW over in-memory int8 vectors with rescoring, and a payload index on the tags.

    Qdrant falls back to a full scan when few points pass the filter.
    """

    parameter_sweeps = (
        [QdrantParameters(ef, use_acorn=False) for ef in HNSW_EF_VALUES],
        [QdrantParameters(ef, use_acorn=True) for ef in HNSW_EF_VALUES],
        [QdrantParameters(0, use_acorn=False)],
    )

    def __init__(self, catalogue: SyntheticCatalogue, directory: Path) -> None:
        _ensure_index(directory, partial(self._build_index, catalogue))
        self._shard = qdrant.EdgeShard.load(str(directory))

    @staticmethod
    def _build_index(catalogue: SyntheticCatalogue, directory: Path) -> None:
        config = qdrant.EdgeConfig(
            qdrant.EdgeVectorParams(len(catalogue.vectors.scales), qdrant.Distance.Dot),
            hnsw_config=qdrant.HnswIndexConfig(m=16, ef_construct=100, full_scan_threshold=10_000),
            quantization_config=qdrant.ScalarQuantizationConfig(qdrant.ScalarType.Int8, always_ram=True),
            optimizers=qdrant.EdgeOptimizersConfig(default_segment_number=1, max_segment_size=2**24),
        )
        shard = qdrant.EdgeShard.create(str(directory), config)
        tag_index = qdrant.IntegerIndexParams(lookup=True, range=False, enable_hnsw=False)
        shard.update(qdrant.UpdateOperation.create_field_index("tags", tag_index))
        for chunk in _split_images_in_stock(catalogue):
            for images in np.array_split(chunk, 10):
                vectors = catalogue.vectors.dequantize(images).tolist()
                rows = zip(images.tolist(), vectors, _generate_image_tags(catalogue, images), strict=True)
                points = [qdrant.Point(image, vector, {"tags": tags}) for image, vector, tags in rows]
                shard.update(qdrant.UpdateOperation.upsert_points(points))
        while shard.optimize():
            pass
        shard.close()

    def search_top_k(
        self, vector: FloatArray, stores: IntArray | None, size_index: int | None, k: int, parameters: QdrantParameters
    ) -> tuple[IntArray, FloatArray]:
        hnsw_ef, use_acorn = parameters
        tags = _get_filter_tags(stores, size_index)
        request = qdrant.SearchRequest(
            qdrant.Query.Nearest(vector.tolist()),
            k,
            filter=qdrant.Filter([qdrant.FieldCondition("tags", qdrant.MatchAny(tags))]) if tags else None,
            params=qdrant.SearchParams(
                hnsw_ef=max(hnsw_ef, k),
                exact=not hnsw_ef,
                quantization=qdrant.QuantizationSearchParams(rescore=True, oversampling=max(1, hnsw_ef / k / 2)),
                acorn=qdrant.AcornSearchParams(use_acorn),
            ),
        )
        points = self._shard.search(request)
        return np.array([point.id for point in points], int), np.array([point.score for point in points])


class LanceDbBaseline:
    """IVF-Flat, prefiltered by a label list index on the tags."""

    parameter_sweeps = (NPROBE_VALUES,)

    def __init__(self, catalogue: SyntheticCatalogue, directory: Path) -> None:
        _ensure_index(directory, partial(self._build_index, catalogue))
        session = lancedb.Session(index_cache_size_bytes=6 * 2**30)
        self._table = lancedb.connect(directory, session=session).open_table("images")

    @staticmethod
    def _build_index(catalogue: SyntheticCatalogue, directory: Path) -> None:
        def build_record_batch(images: IntArray) -> pyarrow.RecordBatch:
            vectors = catalogue.vectors.dequantize(images)
            vector_column = pyarrow.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
            tags = list(_generate_image_tags(catalogue, images))
            return pyarrow.record_batch({"id": images, "vector": vector_column, "tags": tags})

        schema = build_record_batch(np.arange(50)).schema
        batches = (build_record_batch(images) for images in _split_images_in_stock(catalogue))
        table = lancedb.connect(directory).create_table("images", batches, schema)
        list_count = int(catalogue.image_count**0.5)
        table.create_index("vector", config=lancedb.index.IvfFlat("dot", list_count, max_iterations=20, sample_rate=64))
        table.create_index("tags", config=lancedb.index.LabelList())

    def search_top_k(
        self, vector: FloatArray, stores: IntArray | None, size_index: int | None, k: int, nprobe: int
    ) -> tuple[IntArray, FloatArray]:
        query = self._table.search(vector).distance_type("dot").nprobes(nprobe).limit(k).select(["id", "_distance"])
        if tags := _get_filter_tags(stores, size_index):
            query = query.where(f"array_has_any(tags, {tags})", prefilter=True)
        results = query.to_arrow()
        return results["id"].to_numpy(), 1 - results["_distance"].to_numpy()


class FaissBaseline:
    """IVF-SQ8, filtered by a bitmap that each query builds from its tags' product lists."""

    parameter_sweeps = (NPROBE_VALUES,)

    def __init__(self, catalogue: SyntheticCatalogue, directory: Path) -> None:
        _ensure_index(directory, partial(self._build_index, catalogue))
        self._index = faiss.read_index(str(directory / "index"))
        self._product_count = catalogue.product_count
        self._products_by_tag = self._group_products_by_tag(catalogue)
        self._bitmaps_by_size = [
            self._build_bitmap([catalogue.offer_products[catalogue.offer_sizes == size_index]])
            for size_index in range(len(SIZES))
        ]

    @staticmethod
    def _build_index(catalogue: SyntheticCatalogue, directory: Path) -> None:
        vectors = catalogue.vectors
        list_count = int(catalogue.image_count**0.5)
        index = faiss.index_factory(len(vectors.scales), f"IVF{list_count},SQ8", faiss.METRIC_INNER_PRODUCT)
        index.by_residual = False
        index.cp.min_points_per_centroid = 1
        index.train(vectors.dequantize(np.random.default_rng(0).permutation(catalogue.image_count)[:64_000]))
        # The values already lie on Nearwear's quantization grid. With the same grid, faiss loses no recall to rounding.
        minima_and_ranges = np.array([vectors.offsets - 127.5 * vectors.scales, 255 * vectors.scales])
        faiss.copy_array_to_vector(minima_and_ranges.ravel(), index.sq.trained)
        for images in _split_images_in_stock(catalogue):
            index.add_with_ids(vectors.dequantize(images), images)
        faiss.write_index(index, str(directory / "index"))

    @staticmethod
    def _group_products_by_tag(catalogue: SyntheticCatalogue) -> list[IntArray]:
        stores = catalogue.offer_stores
        offer_tags = np.concatenate([_encode_tag(stores, catalogue.offer_sizes), _encode_tag(stores, None)])
        pairs = np.unique(offer_tags * catalogue.product_count + np.tile(catalogue.offer_products, 2))
        tags, products = np.divmod(pairs, catalogue.product_count)
        tag_count = _encode_tag(catalogue.store_count, 0)
        return np.split(products, np.searchsorted(tags, np.arange(1, tag_count)))

    def _build_bitmap(self, product_lists: Sequence[IntArray]) -> Any:
        """Return one bit per image, set for the images of the listed products."""
        # One integer per product with one byte per image, so that one assignment marks all of a product's images.
        flags = np.zeros(self._product_count, f"u{IMAGES_PER_PRODUCT}")
        flags[np.concatenate(product_lists)] = int.from_bytes(b"\1" * IMAGES_PER_PRODUCT)
        return np.packbits(flags.view(bool), bitorder="little")

    def search_top_k(
        self, vector: FloatArray, stores: IntArray | None, size_index: int | None, k: int, nprobe: int
    ) -> tuple[IntArray, FloatArray]:
        if stores is not None:
            tags = _encode_tag(stores, size_index).tolist()
            bitmap = self._build_bitmap([self._products_by_tag[tag] for tag in tags])
        else:
            bitmap = None if size_index is None else self._bitmaps_by_size[size_index]
        selector = None if bitmap is None else faiss.IDSelectorBitmap(bitmap)
        parameters = faiss.SearchParametersIVF(nprobe=nprobe, sel=selector)
        (similarities,), (images,) = self._index.search(vector[None], k, params=parameters)
        return images[images >= 0], similarities[images >= 0]
