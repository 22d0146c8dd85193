"""Measures recall at k for each encoder and ranking method on a temporary index. The served index is unchanged."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from indexer.evaluation.dataset import (
    GalleryImage,
    LabelledQuery,
    load_gallery,
    read_query_directory,
    select_held_out_queries,
)
from indexer.pipeline.batch import create_batch_analyser
from indexer.pipeline.build import fit_index
from indexer.pipeline.extraction import analyse_new_entries
from indexer.progress import track_progress
from models.analysis import AnalysisInput
from models.decoding import decode_image, read_image_file
from models.errors import ImageError, NearwearError
from models.garment import Garment
from models.parallel import map_in_threads
from models.pipeline import GarmentAnalyser
from search.index.index import SearchIndex, compute_entry_key
from search.inventory.filters import CandidateSet
from search.query.encoding import encode_image_query
from search.query.parameters import RankingMethod, SearchQuery
from search.ranking.rerank import rank_products
from search.site import Site

RECALL_CUTOFFS = (1, 10, 20)


class QueryResult(NamedTuple):
    query: LabelledQuery
    retrieved: list[GalleryImage]
    """The best image of each retrieved product, in rank order."""

    @property
    def relevant_rank(self) -> int | None:
        """The 1-based rank of the first relevant product, or None if none was retrieved."""
        for rank, image in enumerate(self.retrieved, 1):
            if image.product_id in self.query.relevant_product_ids:
                return rank
        return None


@dataclass(frozen=True)
class EvaluationResult:
    encoder: str
    method: RankingMethod
    query_results: list[QueryResult]

    @property
    def query_count(self) -> int:
        return len(self.query_results)

    def compute_recall(self, k: int) -> float:
        """Return the fraction of queries with a relevant product in the top `k`."""
        return float(np.mean([(result.relevant_rank or np.inf) <= k for result in self.query_results]))


class Evaluator:
    """Runs the photos in `query_directory` as queries or, without one, images held out from the catalogue."""

    def __init__(self, site: Site, query_directory: Path | None) -> None:
        self.site = site
        self.skipped: dict[str, str] = {}
        """The reason for each query or gallery image that was excluded, by its name."""
        with site.database.read_transaction() as session:
            gallery = load_gallery(session)
            if not gallery:
                raise NearwearError("The catalogue has no images. Run `nearwear import products` first.")
            if query_directory:
                self.queries, unmatched_paths = read_query_directory(session, gallery, query_directory)
                self.skipped |= {str(path): "Its name is no product's id." for path in unmatched_paths}
            else:
                self.queries = select_held_out_queries(gallery, site.image_store)
        held_out_hashes = {query.held_out_image_hash for query in self.queries}
        self.gallery = [image for image in gallery if image.entry.image_hash not in held_out_hashes]

    def evaluate_encoder(self, encoder: str) -> Iterator[EvaluationResult]:
        """Yield a result for each ranking method. The gallery's analyses are stored, so a later build reuses them."""
        analyser = create_batch_analyser(self.site.settings, encoder)
        self._analyse_gallery(analyser)
        garments = self._analyse_queries(analyser)
        if not garments or not self.gallery:
            raise NearwearError(f"None of the {'catalogue' if garments else 'query'} images can be read.")
        with self.site.database.read_transaction() as session:
            index = fit_index(session, analyser, sorted({image.entry for image in self.gallery})).with_scanner()
        for method in get_args(RankingMethod):
            yield EvaluationResult(encoder, method, list(self._run_queries(index, garments, method)))

    def _analyse_gallery(self, analyser: GarmentAnalyser) -> None:
        """Analyse the images that have no stored features, and drop those that can't be read."""
        entries = (image.entry for image in self.gallery)
        errors = analyse_new_entries(self.site.database, self.site.image_store, analyser, entries).errors
        self.skipped |= {
            f"an image of {image.external_id}": errors[image.entry] for image in self.gallery if image.entry in errors
        }
        self.gallery = [image for image in self.gallery if image.entry not in errors]

    def _analyse_queries(self, analyser: GarmentAnalyser) -> dict[LabelledQuery, Garment]:
        """Analyse each query like a shopper's photo, without the region that the feed states."""

        def analyse_query(query: LabelledQuery) -> Garment | ImageError:
            try:
                (analysis,) = analyser.analyse_images([AnalysisInput(decode_image(read_image_file(query.path)))])
            except ImageError as error:
                return error
            return analysis.selected_garment

        garments = {}
        with track_progress("Analysing queries", len(self.queries)) as advance:
            for query, result in zip(self.queries, map_in_threads(analyse_query, self.queries), strict=True):
                if isinstance(result, ImageError):
                    self.skipped[query.name] = str(result)
                else:
                    garments[query] = result
                advance(1)
        return garments

    def _run_queries(
        self, index: SearchIndex, garments: Mapping[LabelledQuery, Garment], method: RankingMethod
    ) -> Iterator[QueryResult]:
        rows = index.find_rows(np.array([compute_entry_key(*image.entry) for image in self.gallery]))
        candidate_set = CandidateSet.from_rows(index, rows, np.array([image.product_id for image in self.gallery]))
        parameters = SearchQuery(limit=max(RECALL_CUTOFFS), method=method)
        for query, garment in garments.items():
            hits = rank_products(index, encode_image_query(index, garment), candidate_set, parameters)
            # In a candidate set that is made from rows, a colourway id is an index into those rows.
            yield QueryResult(query, [self.gallery[hit.colourway_id] for hit in hits])
