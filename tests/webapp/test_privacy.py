"""A shopper's input stays in the server's memory, and the server opens no outgoing connection."""

import io
import shutil
import subprocess
import sys
from pathlib import Path

import requests
from PIL import Image

from search.catalogue.images import compute_image_hash
from tests.support.images import encode_image
from tests.support.servers import run_nearwear_server
from tests.support.site import SiteHarness
from webapp.app import create_app

POSITION_FIELDS = {"lat": "60.171717", "lon": "24.949494"}
SHOPPER_TEXT = "somethingprivate"
SOCKET_AUDIT_HOOK = """
import sys

def block_outgoing_connection(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        if arguments[0] == "0.0.0.0":  # waitress parses its default address with getaddrinfo.
            return
        print("Outgoing connection", event, arguments, flush=True)
        raise OSError

sys.addaudithook(block_outgoing_connection)
print("Audit hook installed", flush=True)
"""


def count_written_bytes(pid):
    """Return the bytes that a process has written, including to unnamed temporary files, or 0 without procfs."""
    counters_path = Path(f"/proc/{pid}/io")
    return int(counters_path.read_text().split("wchar:")[1].split()[0]) if counters_path.exists() else 0


def test_search_leaves_no_trace_in_files_or_logs_and_opens_no_connection(indexed_harness, tmp_path):
    harness = SiteHarness(tmp_path)
    shutil.copytree(indexed_harness.site.paths.home, harness.site.paths.home)
    hook_directory = harness.write_file("audit/sitecustomize.py", SOCKET_AUDIT_HOOK).parent
    temporary_directory = tmp_path / "temporary"
    temporary_directory.mkdir()
    variables = {
        "TMPDIR": str(temporary_directory),
        "PYTHONPATH": f"{hook_directory}:{harness.environment.get('PYTHONPATH', '')}",
        "PYTHONDONTWRITEBYTECODE": "1",  # A module's first import would count as written bytes.
    }
    large_photo = encode_image(Image.effect_noise((1500, 1500), 90), "PNG")

    with run_nearwear_server(harness, "serve", **variables) as server:
        assert server.url.startswith("http://127.0.0.1:")

        def post_form(path, photo=None, **fields):
            files = photo and {"photo": (f"{SHOPPER_TEXT}.png", photo)}
            return requests.post(f"{server.url}/api/v1/{path}", POSITION_FIELDS | fields, files=files)

        initial_written_bytes = count_written_bytes(server.pid)
        token = post_form("search", large_photo).json()["token"]
        responses = [
            post_form("search", token=token),
            post_form("product", id="red-dress"),
            post_form("towns", name=SHOPPER_TEXT),
            post_form("search", large_photo[:-999]),
            post_form("search", large_photo, radius_km="-1"),
            post_form("search", token=token, lat="160.171717"),
            post_form("search", token=token[:-1], text=SHOPPER_TEXT),
            post_form(f"search/{SHOPPER_TEXT}"),
            requests.get(server.url, POSITION_FIELDS | {"text": SHOPPER_TEXT}),
        ]
        assert [response.status_code for response in responses] == [200] * 3 + [422] * 4 + [404, 200]
        assert count_written_bytes(server.pid) - initial_written_bytes < len(large_photo) / 4

    log = server.output
    assert "Audit hook installed" in log
    assert "Outgoing connection" not in log
    assert (log.count("POST /api/v1/search 200"), log.count("POST /api/v1/search 422")) == (2, 4)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    persisted_bytes = log.encode() + b"".join(bytes(path) + path.read_bytes() for path in files)
    secrets = ("60.1717", "24.9494", SHOPPER_TEXT, token[20:60], compute_image_hash(large_photo))
    assert [secret for secret in secrets if secret.encode() in persisted_bytes] == []
    assert large_photo[5000:5040] not in persisted_bytes


def test_unhandled_exception_is_logged_without_shopper_input(harness, caplog, monkeypatch):
    monkeypatch.setattr(
        harness.engine, "extract_photo_features", lambda photo, query: float(f"{query.position} {photo}")
    )
    form = POSITION_FIELDS | {"photo": (io.BytesIO(SHOPPER_TEXT.encode()), "photo.jpg")}
    response = create_app(harness.site, harness.engine).test_client().post("/api/v1/search", data=form)
    assert (response.status_code, response.json) == (500, {"error": "Internal Server Error", "code": "internal_error"})
    assert "search.py" in caplog.text
    assert "ValueError" in caplog.text
    assert "60.17" not in caplog.text
    assert SHOPPER_TEXT not in caplog.text


def test_hugging_face_telemetry_is_disabled():
    program = "import models.pipeline; from huggingface_hub import constants; print(constants.HF_HUB_DISABLE_TELEMETRY)"
    repository_root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", program], env={}, cwd=repository_root, text=True) == "True\n"
