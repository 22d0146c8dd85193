"""A loopback server of images that honours conditional requests, and tiny images to serve or upload."""

import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

from search.catalogue.images import compute_image_hash
from tests.support.images import encode_image


@cache
def create_tiny_image(number):
    """Return a BMP whose content and length differ for each `number`."""
    return encode_image(Image.new("RGB", (4, 1 + number), "red"), "BMP")


class ImageHost:
    """Serves `files` by path. `validator` is "ETag", "Last-Modified" or None, and `failure` overrides every status."""

    def __init__(self, validator):
        self.url = ""
        self.files = {}
        self.validator = validator
        self.failure = None
        self.requests = []
        """The method and the status of each response."""

    def respond(self, request):
        if self.failure or request.path not in self.files:
            return self.failure or 404, {}, b""
        body = self.files[request.path]
        etag = f'"{compute_image_hash(body)}"'
        date = f"Mon, 04 Jan 2027 10:00:{len(body) % 59:02} GMT"
        headers = {name: value for name, value in (("ETag", etag), ("Last-Modified", date)) if name == self.validator}
        is_current = request.headers["If-None-Match"] == etag or request.headers["If-Modified-Since"] == date
        return (304, headers, b"") if is_current else (200, headers, body)


@contextmanager
def run_image_host(validator="ETag"):
    host = ImageHost(validator)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = host.respond(self)
            host.requests.append((self.command, status))
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket.listen(128)
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        host.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield host
        finally:
            server.shutdown()


def truncate_stored_image(site, data):
    """Damage the stored file of the imported image `data`, as a failing disk would."""
    site.image_store.get_path(compute_image_hash(data)).write_bytes(data[: len(data) // 4])
