"""`nearwear evaluate`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from indexer.cli import open_site

if TYPE_CHECKING:
    from indexer.evaluation.evaluator import EvaluationResult


@click.command("evaluate")
@click.argument(
    "query_directory",
    metavar="[QUERIES]",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    required=False,
)
@click.option(
    "--encoder", "extra_encoders", multiple=True, help="Another encoder to try beside the site's. Repeat for more."
)
@click.option(
    "--page",
    "report_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a page of hits and misses here.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each encoder and method.")
def evaluate_command(
    query_directory: Path | None, extra_encoders: Sequence[str], report_path: Path | None, as_json: bool
) -> None:
    """Measure how often this site's products are found.

    QUERIES is a folder of photos, each named by its product's id or in a folder that is. Without it, one further
    picture of each product is taken out of the catalogue and searched with.
    """
    from indexer.evaluation.evaluator import RECALL_CUTOFFS, Evaluator
    from indexer.evaluation.report import write_report
    from indexer.pipeline.encoder_choice import get_site_encoder
    from models.inference.checkpoints import Checkpoint

    site = open_site()
    evaluator = Evaluator(site, query_directory)
    encoders = list(dict.fromkeys([get_site_encoder(site), *extra_encoders]))
    for encoder in encoders:  # A mistyped name fails before the other encoders are evaluated.
        Checkpoint.fetch(encoder)
    results = [result for encoder in encoders for result in evaluator.evaluate_encoder(encoder)]

    for photo_name, reason in evaluator.skipped.items():
        click.echo(f"Skipped {click.format_filename(photo_name)}: {reason}", err=True)
    if as_json:
        _print_json_lines(results, RECALL_CUTOFFS)
    else:
        _print_table(results, RECALL_CUTOFFS)
    if report_path:
        write_report(evaluator, results, report_path)


def _print_json_lines(results: Sequence["EvaluationResult"], cutoffs: Sequence[int]) -> None:
    for result in results:
        recalls = {k: result.compute_recall(k) for k in cutoffs}
        fields = {"encoder": result.encoder, "method": result.method, "queries": result.query_count, "recall": recalls}
        click.echo(json.dumps(fields))


def _print_table(results: Sequence["EvaluationResult"], cutoffs: Sequence[int]) -> None:
    click.echo("  ".join(["queries", *(f"at {k:<2}" for k in cutoffs), "method", "encoder"]))
    for result in results:
        recalls = [f"{result.compute_recall(k):.3f}" for k in cutoffs]
        click.echo("  ".join([f"{result.query_count:7}", *recalls, f"{result.method:6}", result.encoder]))
