"""Retrieval metrics. Each is a rate, kept as one boolean per trial so that its sample size is printed with it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from scripts.retrieval.plain_siglip import PlainSiglip
from scripts.retrieval.query_sets import Catalogue, Query
from scripts.retrieval.searches import Response, get_result_ids

TOP_K = 10
TITLE_WIDTH = 44

Rates = dict[str, list[bool]]


def print_rates(title: str, rates: Rates) -> None:
    """Print one line, without the rates that have no trials."""
    cells = [
        f"{name} {sum(trials) / len(trials):.3f} ({sum(trials)}/{len(trials)})"
        for name, trials in rates.items()
        if trials
    ]
    print(f"{title:<{TITLE_WIDTH}}{', '.join(cells)}", flush=True)


def compute_ranking_rates(catalogue: Catalogue, rankings: Mapping[Query, Sequence[str]]) -> Rates:
    """Score each query's ranked product ids: recall at 1 and at `TOP_K`, and precision at `TOP_K` by kind."""
    return {
        "first": [query.product_id in ranking[:1] for query, ranking in rankings.items()],
        f"first {TOP_K}": [query.product_id in ranking[:TOP_K] for query, ranking in rankings.items()],
        "right kind": [
            catalogue.regions_by_product[product_id] == catalogue.get_region(query)
            for query, ranking in rankings.items()
            for product_id in ranking[:TOP_K]
        ],
    }


def compute_search_rates(catalogue: Catalogue, queries: Sequence[Query], responses: Mapping[Path, Response]) -> Rates:
    """Score the rankings and match levels. A query without a response is a miss, and has no match level."""
    answered = {query: responses[query.photo_path] for query in queries if query.photo_path in responses}
    rankings = {query: get_result_ids(answered[query]) if query in answered else [] for query in queries}
    return compute_ranking_rates(catalogue, rankings) | {
        "nothing close": [response["nothing_close"] for response in answered.values()],
        "very close is the paired product": [
            result["id"] == query.product_id
            for query, response in answered.items()
            for result in response["results"]
            if result["match"] == "very close"
        ],
    }


def report_baseline(title: str, baseline: PlainSiglip, catalogue: Catalogue, queries: Sequence[Query]) -> None:
    """Print plain SigLIP's rates among all products, and among those of the paired product's kind."""
    photo_paths = [query.photo_path for query in queries]
    rankings = dict(zip(queries, baseline.rank_products(photo_paths, catalogue.list_image_paths()), strict=True))
    print_rates(f"{title}, plain SigLIP", compute_ranking_rates(catalogue, rankings))
    filtered_rankings = {
        query: [product for product in ranking if catalogue.regions_by_product[product] == catalogue.get_region(query)]
        for query, ranking in rankings.items()
    }
    print_rates(f"{title}, plain SigLIP in the kind", compute_ranking_rates(catalogue, filtered_rankings))
