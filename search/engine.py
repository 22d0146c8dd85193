"""The search engine: the one entry point for searching by photo, product or text.

A search extracts the query's features, encodes them for the index (`query`), filters the inventory (`inventory`),
retrieves and reranks the top-k candidates (`ranking`), and builds the response (`results`).
"""

from dataclasses import replace

from models.analysis import AnalysisInput
from models.decoding import decode_image
from models.errors import GarmentIndexError, ModelError
from models.garment import Garment
from models.inference.runtime import InferenceRuntime
from models.networks.model_config import read_text_length
from models.pipeline import GarmentAnalyser
from search.errors import NotReadyError, QueryError, StaleTokenError
from search.executor import QueryExecutor
from search.geo.position import Position
from search.index.index import SearchIndex
from search.index_loader import IndexLoader, LoadedIndex
from search.inventory.departments import load_product_department
from search.inventory.sizes import list_filter_choices
from search.notes import NO_CLOTHES_NOTE, build_notes, iter_currency_notes, iter_no_effect_notes
from search.product_detail import build_product_detail
from search.query.encoding import EncodedQuery, encode_composed_query, encode_image_query, encode_text_query
from search.query.features import ProductRef, QueryFeatures
from search.query.parameters import InvalidTextError, SearchQuery
from search.schemas import GarmentResponse, ProductResponse, SearchResponse
from search.site import Site


class SearchEngine:
    """A thread-safe engine. A new index or an inventory change takes effect at the next search."""

    def __init__(self, site: Site, thread_count: int | None = None) -> None:
        """`thread_count` is the number of CPU threads for each inference."""
        self._site = site
        runtime = InferenceRuntime(site.settings.model_cache, site.settings.device, thread_count)
        self._analyser_without_encoder = GarmentAnalyser(runtime)
        self.index_loader = IndexLoader(site, runtime)

    def warm_up(self) -> None:
        """Load the index and the inventory, or raise the error that a search would. It loads no network."""
        loaded_index = self.index_loader.get_loaded_index()
        with self._site.database.read_transaction() as session:
            loaded_index.load_snapshot(session)

    def search_photo(self, photo_name: str, photo: bytes, query: SearchQuery) -> SearchResponse:
        return self.search(self.extract_photo_features(photo, query), query, photo_name)

    def search(
        self, features: QueryFeatures | None, query: SearchQuery, photo_name: str | None = None
    ) -> SearchResponse:
        """Search for the selected garment of `features` or, if that is None, for `query.text` alone."""
        loaded_index = self.index_loader.get_loaded_index()
        garments = features.garments if features else []
        garment_indices = _select_garments(features, query, loaded_index.index) if features else []
        selected_index = garment_indices[0] if garment_indices else None
        other_indices = garment_indices[1:]
        selected_garment = None if selected_index is None else garments[selected_index]

        # The text modifies the selected garment only.
        selected_query = _encode_query(loaded_index, selected_garment, query.text)
        queries_by_garment = {} if selected_index is None else {selected_index: selected_query}
        for other_index in other_indices:
            queries_by_garment[other_index] = encode_image_query(loaded_index.index, garments[other_index])

        source_product_id = features.source_product_id if features else None
        has_no_clothes = bool(features and features.has_no_clothes and not query.text)
        with self._site.database.read_transaction() as session:
            snapshot = loaded_index.load_snapshot(session)
            implied_department = None
            if source_product_id and not query.department:
                implied_department = load_product_department(session, snapshot.index, source_product_id)
            executor = QueryExecutor(
                session,
                snapshot,
                replace(query, department=query.department or implied_department),
                source_product_id,
                self._site.settings.currency,
                has_no_clothes=has_no_clothes,
            )
            searches = [executor.search_garment(selected_index, selected_query)]
            searches += [executor.search_garment(index, queries_by_garment[index]) for index in other_indices]
            single_store = executor.find_single_store(queries_by_garment) if query.outfit else None

        selected = searches[0].response
        sizes = frozenset(size for search in searches for size in search.sizes)
        exempt_regions = {region for search in searches for region in search.exempt_regions}
        notes = build_notes(selected_garment, query, selected, implied_department)
        filter_notes = [
            *iter_no_effect_notes(query, selected_garment, exempt_regions),
            *iter_currency_notes(executor.currency_selection, snapshot.outlets.retailer_names),
        ]
        return SearchResponse(
            photo_name=photo_name,
            garments=[GarmentResponse.from_garment(garment) for garment in garments],
            garment_index=selected.garment_index,
            results=selected.results,
            no_good_match=selected.no_good_match,
            nearest_match=selected.nearest_match,
            has_no_clothes=has_no_clothes,
            outfit=[search.response for search in searches] if query.outfit else None,
            single_store=single_store,
            notes=([NO_CLOTHES_NOTE] if has_no_clothes else notes) + filter_notes,
            filter_notes=filter_notes,
            size_choices=list(list_filter_choices(sizes)),
            price_currency=executor.currency_selection.currency,
            excluded_currencies=list(filter(None, executor.currency_selection.excluded_currencies)),
        )

    def extract_photo_features(self, photo: bytes, query: SearchQuery) -> QueryFeatures:
        """Segment `photo`, and extract features for the garments that `query` selects."""
        analysis_input = AnalysisInput(decode_image(photo), query.garment_selector, data=photo)
        index_analyser = self.index_loader.get_loaded_index().analyser
        analyser = self._analyser_without_encoder if query.uses_visual_words_only else index_analyser
        (analysis,) = analyser.analyse_images([analysis_input])
        return QueryFeatures(
            index_analyser.feature_space,
            analysis.garments,
            analysis.selected_index,
            has_outfit_features=query.outfit,
            has_no_clothes=analysis.selected_garment.region is None and query.box is None,
        )

    def load_product_features(self, product_ref: ProductRef) -> QueryFeatures:
        with self._site.database.read_transaction() as session:
            return QueryFeatures.from_product(session, self.index_loader.get_loaded_index().index.metadata, product_ref)

    def get_product_detail(self, product_ref: ProductRef, position: Position | None = None) -> ProductResponse:
        loaded_index = self.index_loader.get_loaded_index()
        with self._site.database.read_transaction() as session:
            return build_product_detail(session, loaded_index.load_snapshot(session), product_ref, position)

    def get_description_analyser(self) -> GarmentAnalyser:
        """Return an analyser for describing garments. It uses the index's encoder, or none if there is no index."""
        try:
            return self.index_loader.get_loaded_index().analyser
        except (NotReadyError, ModelError):
            return self._analyser_without_encoder

    @property
    def supports_text_search(self) -> bool:
        """Whether the index's encoder has a text tower. This is assumed until an index can be loaded."""
        try:
            encoder = self.index_loader.get_loaded_index().analyser.image_encoder
        except (NotReadyError, ModelError):
            return True
        return bool(encoder and read_text_length(encoder.checkpoint.directory))


def _select_garments(features: QueryFeatures, query: SearchQuery, index: SearchIndex) -> list[int]:
    """Return the indices of the garments to search for, the selected one first."""
    garment_count = len(features.garments)
    selected_index = features.selected_index if query.garment_index is None else query.garment_index
    if selected_index >= garment_count:
        raise QueryError(
            f"There is no garment {selected_index}: the last one is {garment_count - 1}.", code=GarmentIndexError.code
        )
    if features.feature_space != index.metadata.feature_space:
        raise StaleTokenError("The token's features are from another encoder than the index's. Send the photo again.")

    searchable_indices = [
        garment_index
        for garment_index, garment in enumerate(features.garments)
        if garment.features and (garment.features.embedding is not None or query.uses_visual_words_only)
    ]
    if selected_index not in searchable_indices:
        raise StaleTokenError(
            f"The token has no features for garment {selected_index} (available: {searchable_indices}). "
            "Send the photo again."
        )
    if not query.outfit:
        return [selected_index]
    if not features.has_outfit_features and len(searchable_indices) < garment_count:
        raise StaleTokenError("The token has no features for the rest of the outfit. Send the photo again.")
    return [selected_index, *(garment_index for garment_index in searchable_indices if garment_index != selected_index)]


def _encode_query(loaded_index: LoadedIndex, garment: Garment | None, text: str | None) -> EncodedQuery:
    if garment and text:
        return encode_composed_query(loaded_index.index, loaded_index.analyser.text_encoder, garment, text)
    if text:
        return encode_text_query(loaded_index.index, loaded_index.analyser.text_encoder, text)
    if garment is None:
        raise InvalidTextError("The search needs a photo, a product or text that isn't blank.")
    return encode_image_query(loaded_index.index, garment)
