"""Measure photo search through the installed `nearwear` command, at its defaults, beside plain SigLIP.

Results go to standard output as each part ends, and progress to standard error.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

import click

from scripts.retrieval.catalogues import (
    QUERY_VIEWS,
    build_site,
    copy_analyses,
    get_home,
    import_feed_rows,
    load_feed_rows,
    load_flat_lay_subset,
    rebuild_index,
)
from scripts.retrieval.looks import LooksSearch
from scripts.retrieval.plain_siglip import PlainSiglip
from scripts.retrieval.query_sets import (
    Catalogue,
    Query,
    load_catalogue,
    load_queries,
    load_shop_catalogue,
    load_shop_queries,
    write_perturbed_queries,
)
from scripts.retrieval.rates import TOP_K, compute_search_rates, print_rates, report_baseline
from scripts.retrieval.searches import get_result_ids, has_garment, run_photo_command
from scripts.support.datasets import load_phone_samples
from scripts.support.options import data_directory_argument, work_directory_option

FLAT_LAY_SAMPLE_SIZE = 100


class Comparison:
    """The parts of the measurement. Each builds the sites that it needs in `work_directory`."""

    def __init__(self, data_directory: Path, work_directory: Path, baseline: PlainSiglip | None) -> None:
        self._data_directory = data_directory
        self._work_directory = work_directory
        self._baseline = baseline

    def report_looks(self) -> None:
        catalogue, queries = self._load_dataset("looks")
        search = LooksSearch(self._build_site(catalogue), catalogue, queries)
        search.report_retrieval("looks")
        if self._baseline:
            report_baseline("looks", self._baseline, catalogue, queries)
        search.report_unstocked_kinds("looks, kind not stocked", self._work_directory)

    def report_looks_with_feed(self) -> None:
        """Use a products file that states each category. Only segmentations carry over from the bare images."""
        catalogue, queries = self._load_dataset("looks")
        site_directory = self._work_directory / "looks-feed"
        import_feed_rows(site_directory, load_feed_rows(catalogue.dataset_directory), "looks")
        home = get_home(site_directory)
        copy_analyses([get_home(self._work_directory / "looks")], home)
        rebuild_index(home)
        LooksSearch(home, catalogue, queries).report_retrieval("looks, categories stated")

    def report_views(self) -> None:
        catalogue, queries = self._load_dataset("views")
        self._report_main_garments("views", self._build_site(catalogue), catalogue, queries)

    def report_shop(self) -> None:
        catalogue = load_shop_catalogue(self._data_directory)
        home = self._build_site(catalogue)
        for view in QUERY_VIEWS:
            self._report_main_garments(f"shop {view}", home, catalogue, load_shop_queries(self._data_directory, view))

    def report_perturbed(self) -> None:
        catalogue = load_shop_catalogue(self._data_directory)
        home = self._build_site(catalogue)
        queries = write_perturbed_queries(catalogue, self._work_directory / "perturbed")
        self._report_main_garments("shop perturbed", home, catalogue, queries)
        responses = run_photo_command(home, "search", [query.photo_path for query in queries], "--method", "words")
        print_rates("shop perturbed, visual words", compute_search_rates(catalogue, queries, responses))

    def report_no_clothes(self) -> None:
        """Measure both errors of the decision. The other parts print "no garment" for their own queries."""
        negative_paths = sorted((self._data_directory / "negatives").glob("*.jpg"))
        held_out_paths = negative_paths[len(negative_paths) // 2 :]  # The first half is training data.
        flat_lays = Random(0).sample(load_phone_samples(self._data_directory, "test"), FLAT_LAY_SAMPLE_SIZE)
        flat_lay_paths = [sample.image_path for sample in flat_lays]
        home = get_home(self._work_directory / "no-clothes")
        responses = run_photo_command(home, "describe", held_out_paths + flat_lay_paths)
        print_rates("no clothes", {"garment named": [has_garment(responses[path]) for path in held_out_paths]})
        print_rates("flat lays", {"no garment": [not has_garment(responses[path]) for path in flat_lay_paths]})

    def report_flat_lays(self) -> None:
        """Measure precision by category. No query has its own product in the catalogue."""
        products, queries = (load_flat_lay_subset(self._data_directory, split) for split in ("train", "test"))
        categories_by_product = {sample.image_path.stem: sample.categories for sample in products}
        image_paths = [sample.image_path for sample in products]
        photo_paths = [sample.image_path for sample in queries]
        responses = run_photo_command(build_site(self._work_directory / "phone", image_paths), "search", photo_paths)
        rankings_by_title = {"flat lays": [get_result_ids(response) for response in responses.values()]}
        if self._baseline:
            rankings_by_title["flat lays, plain SigLIP"] = self._baseline.rank_products(photo_paths, image_paths)
        for title, rankings in rankings_by_title.items():
            is_same_category = [
                rank < len(ranking) and categories_by_product[ranking[rank]] == query.categories
                for query, ranking in zip(queries, rankings, strict=True)
                for rank in range(TOP_K)
            ]
            print_rates(title, {"right category": is_same_category})

    def _load_dataset(self, name: str) -> tuple[Catalogue, list[Query]]:
        return load_catalogue(self._data_directory / name), load_queries(self._data_directory / name)

    def _build_site(self, catalogue: Catalogue) -> Path:
        return build_site(self._work_directory / catalogue.dataset_directory.name, catalogue.list_image_paths())

    def _report_main_garments(self, title: str, home: Path, catalogue: Catalogue, queries: Sequence[Query]) -> None:
        responses = run_photo_command(home, "search", [query.photo_path for query in queries])
        has_no_garment = [not has_garment(response) for response in responses.values()]
        print_rates(title, compute_search_rates(catalogue, queries, responses) | {"no garment": has_no_garment})
        if self._baseline:
            report_baseline(title, self._baseline, catalogue, queries)


DEFAULT_PARTS: dict[str, Callable[[Comparison], None]] = {
    "looks": Comparison.report_looks,
    "no-clothes": Comparison.report_no_clothes,
    "views": Comparison.report_views,
    "shop": Comparison.report_shop,
    "perturbed": Comparison.report_perturbed,
}
PARTS = DEFAULT_PARTS | {"looks-feed": Comparison.report_looks_with_feed, "flat-lays": Comparison.report_flat_lays}


@click.command(help=__doc__)
@data_directory_argument
@work_directory_option
@click.option(
    "--only",
    "part_names",
    type=click.Choice(list(PARTS)),
    multiple=True,
    default=list(DEFAULT_PARTS),
    show_default=True,
    help="A part to run. May be repeated.",
)
@click.option("--no-siglip", is_flag=True, help="Skip plain SigLIP, which takes most of a first run's time.")
def main(data_directory: Path, work_directory: Path, part_names: Sequence[str], no_siglip: bool) -> None:
    baseline = None if no_siglip else PlainSiglip(work_directory / "siglip")
    comparison = Comparison(data_directory, work_directory, baseline)
    for name in part_names:
        PARTS[name](comparison)


if __name__ == "__main__":
    main()
