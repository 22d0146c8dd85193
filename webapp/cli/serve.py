"""`nearwear serve` and `nearwear demo`."""

from pathlib import Path

import click

from indexer.cli import build_and_report, open_site

port_option = click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")


@click.command("serve")
@port_option
@host_option
def serve_command(host: str, port: int) -> None:
    """Serve the page and the API."""
    from webapp.server.main import open_listener, run_server

    with open_listener(host, port) as listener:
        site = open_site(allow_new=True)
        _ = site.database  # A database that can't be opened fails at start-up, not on a request.
        run_server(site, listener)


@click.command("demo")
@click.option(
    "--photos",
    "photo_directory",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Stock the shops with this folder's photos instead of drawings.",
)
@click.option("--download", is_flag=True, help="Stock them with about 400 public-domain photos.")
@port_option
@host_option
def demo_command(photo_directory: Path | None, download: bool, host: str, port: int) -> None:
    """Serve a search over invented shops in Helsinki, apart from your own site's data."""
    if photo_directory and download:
        raise click.UsageError("Choose --photos or --download, not both.")
    from indexer.demo.site import create_demo_site
    from search.settings import Settings
    from webapp.server.main import open_listener, run_server

    # The port is bound first, so that a busy one is reported before minutes of indexing.
    with open_listener(host, port) as listener:
        site, demo_examples = create_demo_site(Settings.from_environment(), photo_directory, download)
        build_and_report(site)
        run_server(site, listener, demo_examples)
