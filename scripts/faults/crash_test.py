"""Send SIGKILL to a server, an import and a build in turn, and check each time that no acknowledged write is lost."""

import os
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, cycle, islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import click
import requests

from indexer.imports.dispatch import import_source
from indexer.imports.options import ImportOptions
from indexer.jobs.import_task import run_import_job
from indexer.pipeline.build import build_index
from indexer.progress import report_progress_to
from models.inference.checkpoints import DINOV2_MODEL
from scripts.faults.acknowledged_writes import SEARCH_LIMIT, AcknowledgedWrites, check_invariant
from scripts.support.command import NEARWEAR_EXECUTABLE, build_environment
from scripts.support.server import ACCOUNT_PASSWORD, run_server
from search.settings import Settings
from search.site import Site
from webapp.services.accounts import create_account
from webapp.services.api_keys import create_api_key
from webapp.services.retailers import get_retailer_by_name, list_retailers

RETAILER_NAME = "Acme"
TIMEOUT_SECONDS = 300
STARTUP_FRACTION = 0.3
"""The part of a command's run time that Python spends starting, during which a kill tests nothing."""
MAX_SERVER_LIFETIME_SECONDS = 5.0
DURATION_GROWTH_FACTOR = 1.1


class CrashTest:
    """A site with one retailer, and the operations that kill a process while it writes to that site."""

    def __init__(
        self, directory: Path, image_directory: Path, image_server_url: str, seed: int, database_url: str | None
    ) -> None:
        home = directory / "home"
        self._rng = Random(seed)
        self._feed_path = directory / "feed.csv"
        self._image_server_url = image_server_url
        self._site = Site(
            Settings(home=home, encoder=DINOV2_MODEL, database_url=database_url, private_origins=(image_server_url,))
        )
        if list_retailers(self._site.database):
            raise click.UsageError("The database of --database-url has retailers. Name an empty one.")
        self._environment = build_environment(home) | {
            "NEARWEAR_DATABASE_URL": database_url or "",
            "NEARWEAR_ENCODER": DINOV2_MODEL,
            "NEARWEAR_PRIVATE_ORIGINS": image_server_url,
        }
        self._estimated_seconds = {"import": 2.0, "build": 3.0}
        self.acknowledged = AcknowledgedWrites(self._site, image_directory)
        self.outcome_counts: Counter[str] = Counter()

        first_feed = self._import_feed()
        build_index(self._site)
        self.acknowledged.indexed_feeds.add(first_feed)
        self._auth_headers = self._create_auth_headers()

    def kill_import(self) -> None:
        while True:
            feed_id = self._write_feed()
            if self._try_kill_command("import", "products", str(self._feed_path), "--retailer", RETAILER_NAME):
                break
            self.acknowledged.imported_feeds.add(feed_id)
        self.acknowledged.check_site()
        was_committed = feed_id in self.acknowledged.imported_feeds
        self.outcome_counts[f"import, {'after' if was_committed else 'before'} its commit"] += 1

    def kill_build(self) -> None:
        while True:
            feed_id = self._import_feed()
            if self._try_kill_command("build"):
                break
            self.acknowledged.indexed_feeds |= self.acknowledged.imported_feeds
        self.acknowledged.check_site()
        was_published = feed_id in self.acknowledged.indexed_feeds
        self.outcome_counts[f"build, {'after' if was_published else 'before'} publishing"] += 1

    def kill_server(self) -> None:
        """Kill the server process alone. Its workers must detect that and exit."""
        with ThreadPoolExecutor(1) as pool, run_server(self._environment) as server:
            api_url = f"{server.url}/api/v1"
            files = {"photo": self.acknowledged.read_query_photo()}
            response = requests.post(f"{api_url}/search", {"limit": SEARCH_LIMIT}, files=files, timeout=TIMEOUT_SECONDS)
            self.acknowledged.check_search_results([result["id"] for result in response.json()["results"]])
            writer = pool.submit(self._write_until_disconnected, api_url)
            time.sleep(self._rng.uniform(0, MAX_SERVER_LIFETIME_SECONDS))
            _check_no_traceback(server.kill())
            writer.result()
        self.acknowledged.check_site()

        feeds_by_job_id = self.acknowledged.feeds_by_job_id
        unfinished_job_ids = [
            job_id for job_id, feed_id in feeds_by_job_id.items() if feed_id not in self.acknowledged.imported_feeds
        ]
        self.outcome_counts[f"server, {'with' if unfinished_job_ids else 'without'} an unfinished upload"] += 1
        for job_id in unfinished_job_ids:
            run_import_job(self._site, job_id)  # The next server would do this if it ran for long enough.
        self.acknowledged.imported_feeds.update(feeds_by_job_id.values())

    def check_recovery(self) -> None:
        """Check that an uninterrupted build makes every imported feed searchable."""
        build_index(self._site)
        self.acknowledged.indexed_feeds |= self.acknowledged.imported_feeds
        self.acknowledged.check_site()

    def _try_kill_command(self, command: str, *arguments: str) -> bool:
        """Run a command and kill it after a random part of its estimated duration. Return False if it finished first.

        The estimate adapts to this machine: it grows after a kill, and is reset to the duration of a complete run.
        """
        start_time = time.monotonic()
        kill_delay_seconds = self._rng.uniform(STARTUP_FRACTION, 1) * self._estimated_seconds[command]
        with subprocess.Popen(
            [NEARWEAR_EXECUTABLE, command, *arguments],
            env=self._environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            try:
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=kill_delay_seconds)
            finally:
                process.kill()
            # Children inherit the pipe, so an orphaned child makes this time out.
            output, _ = process.communicate(timeout=TIMEOUT_SECONDS)
        _check_no_traceback(output)
        check_invariant(process.returncode <= 0, f"`nearwear {command}` exited with {process.returncode}: {output}")
        was_killed = process.returncode != 0
        if was_killed:
            self._estimated_seconds[command] *= DURATION_GROWTH_FACTOR
        else:
            self._estimated_seconds[command] = time.monotonic() - start_time
        return was_killed

    def _write_until_disconnected(self, api_url: str) -> None:
        """Upload a feed, then create stores until the server dies, recording each write that it acknowledges."""
        feed_id, feed_text = self.acknowledged.generate_feed(self._image_server_url)
        post = partial(requests.post, headers=self._auth_headers, timeout=TIMEOUT_SECONDS)
        with suppress(requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
            response = post(f"{api_url}/imports", {"kind": "products", "preview": "false"}, files={"file": feed_text})
            _check_status(response, HTTPStatus.ACCEPTED)
            self.acknowledged.feeds_by_job_id[response.json()["id"]] = feed_id
            for store_index in count():
                store_code = f"{feed_id}-{store_index}"
                store = {"store_code": store_code, "name": "A", "latitude": 60, "longitude": 25}
                _check_status(post(f"{api_url}/stores", json=store), HTTPStatus.CREATED)
                self.acknowledged.store_codes.add(store_code)
                time.sleep(0.2)

    def _write_feed(self) -> int:
        feed_id, feed_text = self.acknowledged.generate_feed(str(self.acknowledged.image_directory))
        self._feed_path.write_text(feed_text)
        return feed_id

    def _import_feed(self) -> int:
        feed_id = self._write_feed()
        import_source(self._site, "products", self._feed_path, ImportOptions(RETAILER_NAME))
        self.acknowledged.imported_feeds.add(feed_id)
        return feed_id

    def _create_auth_headers(self) -> dict[str, str]:
        database = self._site.database
        retailer = get_retailer_by_name(database, RETAILER_NAME)
        account = create_account(database, "acme@example.com", ACCOUNT_PASSWORD, retailer)
        api_key = create_api_key(database, account, "Crash test")
        return {"Authorization": f"Bearer {api_key.key}"}


def _check_no_traceback(output: str) -> None:
    check_invariant("Traceback" not in output, f"The process printed a traceback:\n{output}")


def _check_status(response: requests.Response, expected: HTTPStatus) -> None:
    message = f"Expected status {expected:d} from {response.url}, got {response.status_code}: {response.text}"
    check_invariant(response.status_code == expected, message)


class _QuietFileHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def _serve_directory(directory: Path) -> Iterator[str]:
    """Serve the files in `directory` on loopback, and yield the base URL."""
    handler = partial(_QuietFileHandler, directory=os.fspath(directory))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def run_crash_test(directory: Path, kill_count: int, seed: int, database_url: str | None = None) -> CrashTest:
    """Run the test on a new site in `directory`. Raise `InvariantViolationError` at the first violation."""
    image_directory = directory / "images"
    image_directory.mkdir()
    with _serve_directory(image_directory) as image_server_url, report_progress_to(lambda *_: None):
        crash_test = CrashTest(directory, image_directory, image_server_url, seed, database_url)
        operations = cycle([crash_test.kill_server, crash_test.kill_import, crash_test.kill_build])
        for completed_count, kill_process in enumerate(islice(operations, kill_count), 1):
            kill_process()
            click.echo(f"{completed_count} of {kill_count}", err=True)
        crash_test.check_recovery()
    return crash_test


@click.command(help=__doc__)
@click.option("--kills", "kill_count", type=click.IntRange(1, 150), default=100, show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--database-url", help="An empty PostgreSQL database to use in place of SQLite.")
def main(kill_count: int, seed: int, database_url: str | None) -> None:
    with TemporaryDirectory() as directory:
        crash_test = run_crash_test(Path(directory), kill_count, seed, database_url)
    for outcome, outcome_count in sorted(crash_test.outcome_counts.items()):
        click.echo(f"{outcome_count:4} killed: {outcome}")
    acknowledged = crash_test.acknowledged
    click.echo(f"No write lost: {len(acknowledged.imported_feeds)} imports and {len(acknowledged.store_codes)} stores.")


if __name__ == "__main__":
    main()
