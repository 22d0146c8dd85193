"""Send a file that exceeds each input limit to the command line and to a server, and print the cost of rejecting it.

The columns are: input, command time and peak memory, server time and additional peak memory, server response.
"""

import gzip
import io
import struct
import subprocess
import tempfile
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from itertools import chain, repeat
from pathlib import Path

import click
import requests
from openpyxl import Workbook
from PIL import Image

from scripts.support.command import NEARWEAR_EXECUTABLE, build_environment, run_nearwear
from scripts.support.measurement import measure_rss_mb
from scripts.support.server import REQUEST_TIMEOUT_SECONDS, Server, run_server

MB = 2**20
RETAILER_NAME = "My shop"
STOCK_HEADER = b"id,store_code,quantity\n"
CONCURRENT_REQUESTS = 100
MEMORY_SAMPLING_INTERVAL_SECONDS = 0.02

JPEG_BASELINE_FRAME_MARKER = b"\xff\xc0"
JPEG_PROGRESSIVE_FRAME_MARKER = b"\xff\xc2"
JPEG_SCAN_MARKER = b"\xff\xda"
JPEG_END_MARKER = b"\xff\xd9"
JPEG_DIMENSIONS_OFFSET = 5
"""Bytes from the frame marker to the height and width."""


def generate_jpeg(declared_side: int, extra_scan_count: int = 0, *, progressive: bool = False) -> Iterator[bytes]:
    """Yield an 8 × 8 JPEG whose header declares `declared_side` pixels per side, with its last scan repeated."""
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8)).save(buffer, "JPEG", progressive=progressive)
    content = buffer.getvalue().removesuffix(JPEG_END_MARKER)
    frame_marker = JPEG_PROGRESSIVE_FRAME_MARKER if progressive else JPEG_BASELINE_FRAME_MARKER
    offset = content.index(frame_marker) + JPEG_DIMENSIONS_OFFSET
    dimensions = struct.pack(">HH", declared_side, declared_side)
    yield content[:offset] + dimensions + content[offset + len(dimensions) :]
    yield content[content.rindex(JPEG_SCAN_MARKER) :] * extra_scan_count + JPEG_END_MARKER


def generate_png(side: int) -> Iterator[bytes]:
    buffer = io.BytesIO()
    Image.new("1", (side, side)).save(buffer, "PNG")
    yield buffer.getvalue()


def generate_gzipped_feed(body_chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield one gzip member for the stock header and one for each chunk."""
    return (gzip.compress(chunk, 1) for chunk in chain([STOCK_HEADER], body_chunks))


def generate_workbook(last_cell: str = "A1", padding_mb: int = 0) -> Iterator[bytes]:
    workbook = Workbook()
    workbook.worksheets[0]["A1"] = workbook.worksheets[0][last_cell] = "id"
    buffer = io.BytesIO()
    workbook.save(buffer)
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive, archive.open("padding.xml", "w") as padding:
        padding.writelines(repeat(bytes(MB), padding_mb))
    yield buffer.getvalue()


def generate_oversized_photos() -> dict[str, Iterator[bytes]]:
    return {
        "Photo of 65 MB": repeat(bytes(MB), 65),
        "JPEG of 400 megapixels": generate_jpeg(20_000),
        "Progressive JPEG of 256 megapixels": generate_jpeg(16_000, progressive=True),
        "JPEG of 2,000 scans": generate_jpeg(8000, 2000, progressive=True),
        "PNG of 81 megapixels": generate_png(9000),
    }


def generate_oversized_feeds() -> dict[str, Iterator[bytes]]:
    row_chunks = (b"".join(b"%d-%d,a,1\n" % (chunk, row) for row in range(10_000)) for chunk in range(210))
    return {
        "Gzip of 2 GB": generate_gzipped_feed(repeat(b"a" * MB, 2048)),
        "2.1 million rows": generate_gzipped_feed(row_chunks),
        "A row of 100 MB": generate_gzipped_feed(repeat(b"," * MB, 100)),
        "XML a million levels deep": iter([b"<rss>" + b"<a>" * 10**6]),
        "XML with entities": iter([b'<!DOCTYPE rss [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><rss>&b;</rss>']),
        "XML of 2 million empty items": iter([b"<rss>" + b"<item/>" * 2 * 10**6]),
        "Workbook of 600 MB unpacked": generate_workbook(padding_mb=600),
        "Workbook of 17 billion cells": generate_workbook("XFD1048576"),
    }


def write_chunks(path: Path, chunks: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(chunks)


def profile_call(pid: int, function: Callable[[], str], baseline_mb: float = 0) -> tuple[str, str]:
    """Call `function`, and return its cost (time, and peak memory of `pid` above `baseline_mb`) and its result."""
    start_time = time.perf_counter()
    peak_mb = baseline_mb
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(function)
        while wait([future], MEMORY_SAMPLING_INTERVAL_SECONDS).not_done:
            peak_mb = max(peak_mb, measure_rss_mb(pid, include_children=True))
    return f"{time.perf_counter() - start_time:.1f} s, {peak_mb - baseline_mb:.0f} MB", future.result()


def profile_command(home: Path, *arguments: str | Path) -> str:
    """Return the cost of a command that must fail with an error message."""
    with subprocess.Popen(
        [NEARWEAR_EXECUTABLE, *arguments], env=build_environment(home), stderr=subprocess.PIPE, start_new_session=True
    ) as process:
        cost, stderr = profile_call(process.pid, lambda: process.communicate()[1].decode())
    if not process.returncode or "Traceback" in stderr:
        raise click.ClickException(
            f"Expected a non-zero exit status and no traceback, got status {process.returncode}: {stderr}"
        )
    return cost


def profile_request(server: Server, send_request: Callable[[], str]) -> str:
    """Return a request's cost and outcome. The memory is the increase in the server's and its workers'."""
    baseline_mb = measure_rss_mb(server.pid, include_children=True)
    return " | ".join(profile_call(server.pid, send_request, baseline_mb))


def post_search(server: Server, photo_path: Path) -> str:
    files = {"photo": photo_path.read_bytes()}
    response = requests.post(f"{server.url}/api/v1/search", files=files, timeout=REQUEST_TIMEOUT_SECONDS)
    return f"{response.status_code} {response.json().get('error')}"


def upload_feed(server: Server, auth_headers: dict[str, str], feed_path: Path) -> str:
    """Upload a stock feed, wait until its job ends, and return the job's state and message."""
    url = f"{server.url}/api/v1/imports"
    send_request = partial(requests.request, headers=auth_headers, timeout=REQUEST_TIMEOUT_SECONDS)
    job = send_request("POST", url, data={"kind": "stock"}, files={"file": feed_path.read_bytes()}).json()
    while job["state"] in ("queued", "running"):
        time.sleep(0.1)
        job = send_request("GET", f"{url}/{job['id']}").json()
    return f"{job['state']}: {job['message']}"


def post_concurrently(url: str, body: bytes, content_type: str) -> str:
    """Send `CONCURRENT_REQUESTS` copies of a request in parallel, and return the count of each status code."""

    def post_body(_: int) -> int:
        headers = {"Content-Type": content_type}
        return requests.post(url, body, headers=headers, timeout=REQUEST_TIMEOUT_SECONDS).status_code

    with ThreadPoolExecutor(CONCURRENT_REQUESTS) as pool:
        status_counts = Counter(pool.map(post_body, range(CONCURRENT_REQUESTS)))
    return ", ".join(f"{count} × {status}" for status, count in sorted(status_counts.items()))


def report_oversized_files(server: Server, home: Path, input_path: Path) -> None:
    auth_headers = server.create_auth_headers(RETAILER_NAME)
    for label, chunks in generate_oversized_photos().items():
        write_chunks(input_path, chunks)
        command_cost = profile_command(home, "search", input_path)
        server_cost = profile_request(server, partial(post_search, server, input_path))
        print(f"{label} | {command_cost} | {server_cost}", flush=True)
    for label, chunks in generate_oversized_feeds().items():
        write_chunks(input_path, chunks)
        command_cost = profile_command(home, "import", "stock", input_path, "--retailer", RETAILER_NAME)
        server_cost = profile_request(server, partial(upload_feed, server, auth_headers, input_path))
        print(f"{label} | {command_cost} | {server_cost}", flush=True)


def report_request_bursts(server: Server) -> None:
    login_body = b'{"email": "nobody@example.com", "password": "a guess"}'
    post_logins = partial(post_concurrently, f"{server.url}/api/v1/login", login_body, "application/json")
    print(f"{CONCURRENT_REQUESTS} concurrent logins | | {profile_request(server, post_logins)}", flush=True)

    multipart_template = b'--x\r\nContent-Disposition: form-data; name="photo"; filename="a"\r\n\r\n%b\r\n--x--\r\n'
    upload_body = multipart_template % bytes(60 * MB)
    content_type = "multipart/form-data; boundary=x"
    post_uploads = partial(post_concurrently, f"{server.url}/api/v1/search", upload_body, content_type)
    print(f"{CONCURRENT_REQUESTS} concurrent uploads of 60 MB | | {profile_request(server, post_uploads)}")


@click.command(help=__doc__)
def main() -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        home = directory / "home"
        Image.new("RGB", (300, 400), "red").save(directory / "red.jpg")
        run_nearwear(home, "build", directory)
        with run_server(build_environment(home)) as server:
            report_oversized_files(server, home, directory / "file")
            report_request_bursts(server)


if __name__ == "__main__":
    main()
