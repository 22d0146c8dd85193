"""`nearwear prepare`, `nearwear status`, `nearwear backup` and `nearwear restore`."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from indexer.cli import open_site
from indexer.console import format_count

if TYPE_CHECKING:
    from webapp.services.status import CatalogueCounts, ImportFailure, IndexFileInfo, SiteStatus

MAX_LISTED_FAILURES = 10
LABEL_WIDTH = 16
TIMESTAMP_FORMAT = "%Y-%m-%d %H:%M UTC"


class StatusRow(NamedTuple):
    label: str
    text: str


@click.command("prepare")
def prepare_command() -> None:
    """Download and export the models and the town list, for offline use."""
    from huggingface_hub.constants import HF_HUB_CACHE

    from webapp.services.preparation import prepare_model_cache

    site = open_site(allow_new=True)
    prepare_model_cache(site)
    click.echo(f"Everything is in {HF_HUB_CACHE} and {site.settings.model_cache}. Both may now be read-only.")


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON.")
def status_command(as_json: bool) -> None:
    """Report on the catalogue, the index, feeds and imports."""
    from webapp.services.status import find_index_error, get_status

    site = open_site()
    status = get_status(site)
    index_error = find_index_error(site.paths) if status.index else None
    if as_json:
        click.echo(json.dumps({**status.model_dump(mode="json"), "index_problem": index_error}))
    else:
        rows = _format_status(status, index_error)
        click.echo("\n".join(f"{row.label:<{LABEL_WIDTH}}{row.text}" for row in rows))


@click.command("backup")
@click.argument("target", type=click.Path())
def backup_command(target: str) -> None:
    """Save the whole site in one file, even while it serves.

    TARGET is a new file, or a folder in which one is named for the time.
    """
    from webapp.services.backup import create_backup

    site = open_site()
    if target.endswith(os.sep):
        Path(target).mkdir(parents=True, exist_ok=True)
    backup_path = create_backup(site, Path(target))
    click.echo(f"Backed up to {click.format_filename(backup_path)} ({_format_size(backup_path.stat().st_size)}).")


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore_command(file: Path) -> None:
    """Fill an empty site from a backup. It never overwrites a site."""
    from webapp.services.backup import restore_backup

    site = open_site(allow_new=True)
    manifest = restore_backup(site, file)
    click.echo(f"Restored the site of {manifest.created_at:{TIMESTAMP_FORMAT}} to {site.paths.home}.")


def _format_status(status: "SiteStatus", index_error: str | None) -> Iterator[StatusRow]:
    server = status.server
    counts = status.catalogue
    yield StatusRow("Site", f"{status.home} ({status.database}, {_format_size(status.free_bytes)} free)")
    yield StatusRow(
        "Server", f"process {server.pid}, since {server.since:{TIMESTAMP_FORMAT}}" if server else "not running"
    )
    yield StatusRow("Device", status.device or "none: NEARWEAR_DEVICE asks for a GPU that torch can't use")
    yield StatusRow("Retailers", f"{counts.retailer_count:,}, with {counts.pending_retailer_count:,} awaiting approval")
    yield StatusRow("Catalogue", _format_catalogue_counts(counts))
    yield StatusRow("Index", index_error or _format_index_info(status.index))
    yield StatusRow(
        "Imports", f"{status.active_import_count:,} under way, {status.paused_import_count:,} awaiting an answer"
    )
    yield from _format_failures("Failed imports", status.failed_imports, timestamp_label="sent")
    yield from _format_failures("Stale feeds", status.stale_feeds, timestamp_label="nothing since")


def _format_catalogue_counts(counts: "CatalogueCounts") -> str:
    totals = [
        format_count(counts.store_count, "store"),
        format_count(counts.product_count, "product"),
        format_count(counts.variant_count, "item"),
        format_count(counts.image_count, "picture"),
    ]
    unreadable_note = f" ({counts.unreadable_image_count:,} unreadable)" if counts.unreadable_image_count else ""
    return ", ".join(totals) + unreadable_note


def _format_index_info(index_info: "IndexFileInfo | None") -> str:
    from babel.dates import format_timedelta

    if index_info is None:
        return "none yet"
    age = format_timedelta(round(index_info.age_seconds), locale="en")
    return f"built {age} ago, {_format_size(index_info.size_bytes)}"


def _format_failures(label: str, failures: Sequence["ImportFailure"], timestamp_label: str) -> Iterator[StatusRow]:
    from indexer.feeds.fields.text import normalize_text

    yield StatusRow(label, f"{len(failures):,}" if failures else "none")
    for failure in failures[:MAX_LISTED_FAILURES]:
        source = f"{failure.retailer_name}, {failure.kind}, {failure.name}"
        text = f"{source}, {timestamp_label} {failure.timestamp:{TIMESTAMP_FORMAT}}. {failure.message or ''}"
        yield StatusRow("", normalize_text(text))


def _format_size(size_bytes: int) -> str:
    from rich.filesize import decimal

    return decimal(size_bytes)
