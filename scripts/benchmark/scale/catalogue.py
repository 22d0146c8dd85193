"""A synthetic nationwide catalogue of any size: stores, inventory, image vectors and queries."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from models.arrays import FloatArray, IntArray, concatenate_ranges, l2_normalize
from search.geo.distances import approximate_distances_km, to_ecef
from search.geo.position import Position
from search.index.projection import COLOUR_DIMENSIONS, COLOUR_SCALE, EMBEDDING_DIMENSIONS, EMBEDDING_SCALE
from search.index.quantization import QuantizedVectors
from search.ranking.scoring import IMAGE_WEIGHTS

IMAGES_PER_STORE = 500
IMAGES_PER_PRODUCT = 2
STORES_PER_CHAIN = 40
STORES_PER_TOWN = 65
CHAIN_ASSORTMENT_FRACTION = 0.25
"""The fraction of a chain's products that each of its stores carries."""
SIZES = ("XS", "S", "M", "L", "XL", "XXL")
SIZE_IN_STOCK_PROBABILITIES = (0.2, 0.35, 0.5, 0.5, 0.3, 0.15)
"""For a product that a store carries."""
CHUNK_SIZE = 20_000
QUANTIZER_SAMPLE_COUNT = 30_000
QUERY_NOISE_FACTOR = 2
"""A query's variance around its product's centre, relative to a catalogue image's."""
KM_PER_DEGREE = (111, 74)
"""Of latitude and longitude, at the catalogue's mean latitude."""

# Each part of the data has its own random stream, so that it does not depend on which others were generated.
_INVENTORY_STREAM, _CLUSTER_STREAM, _IMAGE_STREAM, _QUERY_STREAM = range(4)


class SyntheticQuery(NamedTuple):
    vector: FloatArray
    position: Position | None
    radius_km: float
    size_index: int | None
    """An index into `SIZES`."""


class QueryFilter(NamedTuple):
    radius_km: float | None = None
    """None gives queries with no position."""
    has_size: bool = False

    @property
    def label(self) -> str:
        radius = f"{self.radius_km} km" if self.radius_km else "anywhere"
        return f"{radius}, one size" if self.has_size else radius


QUERY_COUNT = 100
QUERY_FILTERS = [QueryFilter(radius_km, has_size) for radius_km in (3, 25, None) for has_size in (False, True)]


class HierarchicalClusters:
    """A distribution of unit vectors in nested Gaussian clusters, with the relative `variances` of each dimension.

    `levels` maps each level's cluster count to its fraction of the variance. The last level has one cluster per
    product, and the remaining variance is between images of the same product.
    """

    def __init__(self, rng: Generator, variances: FloatArray, levels: dict[int, float]) -> None:
        self._standard_deviations = np.sqrt(variances / variances.sum()).astype(np.float32)
        self._image_variance = 1 - sum(levels.values())
        self._centres: FloatArray = np.zeros((1, len(variances)), np.float32)
        for cluster_count, variance in levels.items():
            popularity = rng.lognormal(0, 0.8, len(self._centres))
            parents = rng.choice(len(self._centres), cluster_count, p=popularity / popularity.sum())
            self._centres = self._centres[parents] + self._sample_noise(rng, cluster_count, variance)

    def sample_vectors(self, rng: Generator, products: IntArray, noise_factor: float = 1) -> FloatArray:
        """Sample one image vector for each of `products`."""
        noise = self._sample_noise(rng, len(products), noise_factor * self._image_variance)
        return l2_normalize(self._centres[products] + noise)

    def _sample_noise(self, rng: Generator, count: int, variance: float) -> FloatArray:
        noise = rng.standard_normal((count, len(self._standard_deviations)), np.float32)
        return noise * self._standard_deviations * np.float32(variance**0.5)


class SyntheticCatalogue:
    """Half the stores and half the products belong to independent retailers, and the other half to chains.

    Retailers, stores, products and images are indices from 0. Image `i` shows product `i // IMAGES_PER_PRODUCT`.
    The `offer_*` arrays are sorted by product, and `offer_offsets[p]` is the index of product `p`'s first offer.
    """

    def __init__(self, image_count: int, seed: int) -> None:
        self._seed = seed
        self.image_count = image_count
        self.product_count = image_count // IMAGES_PER_PRODUCT
        rng = np.random.default_rng([seed, _INVENTORY_STREAM])

        independent_count = image_count // IMAGES_PER_STORE // 2
        chain_count = max(1, independent_count // STORES_PER_CHAIN)
        self.store_count = 2 * independent_count
        self.retailer_count = independent_count + chain_count
        independents = np.arange(independent_count)
        chain_store_retailers = independent_count + independents * chain_count // independent_count
        self.store_retailers = np.concatenate([independents, chain_store_retailers])
        self.store_coordinates = _sample_store_coordinates(rng, self.store_count)
        self._store_points = to_ecef(self.store_coordinates)

        assortment_sizes = [rng.lognormal(0, 0.7, count) for count in (independent_count, chain_count)]
        retailer_probabilities = np.concatenate([sizes / sizes.sum() / 2 for sizes in assortment_sizes])
        self.product_retailers = np.sort(rng.choice(self.retailer_count, self.product_count, p=retailer_probabilities))

        products, stores = self._list_product_store_pairs()
        is_carried = (stores < independent_count) | (rng.random(len(stores)) < CHAIN_ASSORTMENT_FRACTION)
        products, stores = products[is_carried], stores[is_carried]
        is_in_stock = rng.random((len(products), len(SIZES))) < SIZE_IN_STOCK_PROBABILITIES
        pair_indices, self.offer_sizes = np.nonzero(is_in_stock)
        self.offer_products = products[pair_indices]
        self.offer_stores = stores[pair_indices]
        self.offer_offsets = np.searchsorted(self.offer_products, np.arange(self.product_count + 1))

    @cached_property
    def vectors(self) -> QuantizedVectors:
        """One row per image, as a search index stores them."""
        rng = np.random.default_rng([self._seed, _IMAGE_STREAM])

        def sample_vectors(images: IntArray) -> FloatArray:
            embeddings, colours = self._sample_features(rng, images // IMAGES_PER_PRODUCT)
            return np.hstack([EMBEDDING_SCALE * embeddings, COLOUR_SCALE * colours])

        training_vectors = sample_vectors(rng.permutation(self.image_count)[:QUANTIZER_SAMPLE_COUNT])
        quantizer = QuantizedVectors.train(training_vectors, self.image_count)
        return quantizer.with_codes([quantizer.quantize(sample_vectors(images)) for images in self.split_images()])

    def split_images(self) -> list[IntArray]:
        """Return all the image indices, in chunks of `CHUNK_SIZE`."""
        return np.split(np.arange(self.image_count), range(CHUNK_SIZE, self.image_count, CHUNK_SIZE))

    def generate_queries(self, count: int, query_filter: QueryFilter) -> list[SyntheticQuery]:
        """Generate noisy images of random products, each located within a few km of a random store.

        The vectors are the same for every `query_filter`.
        """
        rng = np.random.default_rng([self._seed, _QUERY_STREAM])
        products = rng.integers(0, self.product_count, count)
        embeddings, colours = self._sample_features(rng, products, QUERY_NOISE_FACTOR)
        vectors = np.hstack(
            [IMAGE_WEIGHTS.embedding / EMBEDDING_SCALE * embeddings, IMAGE_WEIGHTS.colour / COLOUR_SCALE * colours]
        )
        coordinates = rng.choice(self.store_coordinates, count) + rng.normal(0, 0.01, (count, 2))
        size_probabilities = np.divide(SIZE_IN_STOCK_PROBABILITIES, sum(SIZE_IN_STOCK_PROBABILITIES))
        size_indices = rng.choice(len(SIZES), count, p=size_probabilities).tolist()
        return [
            SyntheticQuery(
                vector,
                position=Position(latitude, longitude) if query_filter.radius_km else None,
                radius_km=query_filter.radius_km or np.inf,
                size_index=size_index if query_filter.has_size else None,
            )
            for vector, (latitude, longitude), size_index in zip(
                vectors, coordinates.tolist(), size_indices, strict=True
            )
        ]

    def compute_store_distances_km(self, query: SyntheticQuery) -> FloatArray:
        """Return the distance to each store: infinite beyond the radius, and 0 if the query has no position."""
        if query.position:
            distances_km = approximate_distances_km(query.position, self._store_points)
        else:
            distances_km = np.zeros(self.store_count)
        return np.where(distances_km <= query.radius_km, distances_km, np.inf)

    def compute_product_distances_km(
        self, products: IntArray, size_index: int | None, store_distances_km: FloatArray
    ) -> FloatArray:
        """Return the distance to the nearest store that has each product in that size, or infinity if none has."""
        offer_counts = self.offer_offsets[products + 1] - self.offer_offsets[products]
        offers = concatenate_ranges(self.offer_offsets[products], offer_counts)
        distances_km = store_distances_km.take(self.offer_stores.take(offers))
        if size_index is not None:
            distances_km[self.offer_sizes.take(offers) != size_index] = np.inf
        nearest_km = np.minimum.reduceat(np.append(distances_km, np.inf), offer_counts.cumsum() - offer_counts)
        return np.where(offer_counts > 0, nearest_km, np.inf)

    def _list_product_store_pairs(self) -> tuple[IntArray, IntArray]:
        """Return the product and the store of every pair that belongs to the same retailer, sorted by product."""
        store_offsets = np.searchsorted(self.store_retailers, np.arange(self.retailer_count + 1))
        store_counts = np.diff(store_offsets)[self.product_retailers]
        products = np.repeat(np.arange(self.product_count), store_counts)
        return products, concatenate_ranges(store_offsets[self.product_retailers], store_counts)

    @cached_property
    def _distributions(self) -> tuple[HierarchicalClusters, HierarchicalClusters]:
        """Of the embeddings and the colours. Their variances decay by a power law, as those of real features do."""
        rng = np.random.default_rng([self._seed, _CLUSTER_STREAM])
        style_count = max(200, self.product_count // 100)
        embedding_levels = {12: 0.15, 150: 0.15, style_count: 0.2, self.product_count: 0.3}
        colour_levels = {24: 0.6, 199: 0.2, self.product_count: 0.15}
        return (
            HierarchicalClusters(rng, (np.arange(EMBEDDING_DIMENSIONS) + 5.0) ** -1.15, embedding_levels),
            HierarchicalClusters(rng, (np.arange(COLOUR_DIMENSIONS) + 3.0) ** -2.5, colour_levels),
        )

    def _sample_features(
        self, rng: Generator, products: IntArray, noise_factor: float = 1
    ) -> tuple[FloatArray, FloatArray]:
        embedding_distribution, colour_distribution = self._distributions
        embeddings = embedding_distribution.sample_vectors(rng, products, noise_factor)
        return embeddings, colour_distribution.sample_vectors(rng, products, noise_factor)


def _sample_store_coordinates(rng: Generator, store_count: int) -> FloatArray:
    """Return latitudes and longitudes, shape (stores, 2). Town sizes follow Zipf's law, and larger towns are wider."""
    town_count = max(1, store_count // STORES_PER_TOWN)
    town_weights = 1 / np.arange(1, town_count + 1)
    store_towns = rng.choice(town_count, store_count, p=town_weights / town_weights.sum())
    town_centres = rng.uniform((44, 0), (52, 12), (town_count, 2))
    spreads_km = 0.3 * np.sqrt(np.bincount(store_towns))[store_towns, None]
    return town_centres[store_towns] + rng.normal(0, 1, (store_count, 2)) * spreads_km / KM_PER_DEGREE
