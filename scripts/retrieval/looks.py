"""Measures retrieval from real photos of whole outfits, where the garment has to be detected first."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from models.parallel import map_in_threads
from models.taxonomy import Region
from scripts.retrieval.catalogues import build_site
from scripts.retrieval.query_sets import Catalogue, Query
from scripts.retrieval.rates import Rates, compute_search_rates, print_rates
from scripts.retrieval.searches import Response, find_garment_index, has_garment, run_photo_command, search_garments


class LooksSearch:
    """Searches each photo for its most prominent garment of the paired product's kind, with no filter."""

    def __init__(self, home: Path, catalogue: Catalogue, queries: Sequence[Query]) -> None:
        self._home = home
        self._catalogue = catalogue
        self._queries = queries
        self._regions_by_photo = {query.photo_path: catalogue.get_region(query) for query in queries}
        self._default_responses = run_photo_command(home, "search", list(self._regions_by_photo))
        self._garment_indices = {
            path: garment_index
            for path, response in self._default_responses.items()
            if (garment_index := find_garment_index(response, self._regions_by_photo[path])) is not None
        }

    def report_retrieval(self, title: str) -> None:
        """Print the rates overall and by kind. A garment that isn't detected is a miss."""
        responses = self._search_detected_garments()
        has_no_garment = [not has_garment(response) for response in self._default_responses.values()]
        print_rates(title, self._compute_rates(self._queries, responses) | {"no garment": has_no_garment})
        for region in sorted(set(self._regions_by_photo.values())):
            queries = [query for query in self._queries if self._catalogue.get_region(query) == region]
            print_rates(f"  {region.label}", self._compute_rates(queries, responses))

    def report_unstocked_kinds(self, title: str, work_directory: Path) -> None:
        """Print how often a detected garment gets "nothing close" from a site without the products of its kind."""

        def search_without_region(region: Region) -> list[bool]:
            image_paths = self._catalogue.list_image_paths(excluded_region=region)
            home = build_site(work_directory / f"looks-without-{region.label}", image_paths, [self._home])
            indices = {
                path: index for path, index in self._garment_indices.items() if self._regions_by_photo[path] == region
            }
            return [response["nothing_close"] for response in search_garments(home, indices).values()]

        regions = sorted({self._regions_by_photo[path] for path in self._garment_indices})
        trials_by_region = list(map_in_threads(search_without_region, regions))
        print_rates(title, {"nothing close": [trial for trials in trials_by_region for trial in trials]})
        for region, trials in zip(regions, trials_by_region, strict=True):
            print_rates(f"  {region.label}", {"nothing close": trials})

    def _search_detected_garments(self) -> dict[Path, Response]:
        """Repeat only the searches for which the default chose another garment."""
        defaults = self._default_responses
        indices = {path: index for path, index in self._garment_indices.items() if index != defaults[path]["chosen"]}
        return {path: defaults[path] for path in self._garment_indices} | search_garments(self._home, indices)

    def _compute_rates(self, queries: Sequence[Query], responses: Mapping[Path, Response]) -> Rates:
        is_detected = [query.photo_path in responses for query in queries]
        return {"detected": is_detected} | compute_search_rates(self._catalogue, queries, responses)
