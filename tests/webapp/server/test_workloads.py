import pytest
import requests

from webapp.server.body_buffer import BodyBudget, BodyBuffer
from webapp.server.workloads import Workload, classify_request
from webapp.services.preparation import Resource

PHOTO = {"photo": b"JPEG"}


def classify_form(method, path, fields=None, files=None, pending_resources=()):
    content = requests.Request(method, f"http://unused{path}", data=fields, files=files).prepare().body or b""
    body = BodyBuffer(BodyBudget())
    body.append(content.encode() if isinstance(content, str) else content)
    return classify_request(method, path, body, lambda: pending_resources)


@pytest.mark.parametrize(
    ("method", "path", "files", "expected_workload"),
    [
        ("POST", "/api/v1/search", PHOTO, Workload.PHOTO_SEARCH),
        ("POST", "/api/v1/search", None, Workload.SEARCH),
        ("POST", "/api/v1/towns", None, Workload.SEARCH),
        ("GET", "/product", None, Workload.SEARCH),
        ("POST", "/api/v1/imports", PHOTO, Workload.WRITE),
        ("GET", "/retailers/1/export", None, Workload.WRITE),
        ("GET", "/pictures/0.jpg", None, Workload.THUMBNAIL),
        ("HEAD", "/", None, Workload.PAGE),
    ],
)
def test_classify_request_selects_workload(method, path, files, expected_workload):
    assert classify_form(method, path, {"text": "red"}, files) == expected_workload


@pytest.mark.parametrize(
    ("path", "fields", "files", "expected_workload"),
    [
        ("search", {"text": "red"}, None, Workload.AWAITING_TEXT_MODEL),
        ("search", {"limit": 5, "text": "red"}, PHOTO, Workload.AWAITING_TEXT_MODEL),
        ("search", None, {"text": (None, "red", "text/plain")}, Workload.AWAITING_TEXT_MODEL),
        ("search", {"text": "", "limit": 5}, PHOTO, Workload.PHOTO_SEARCH),
        ("search", {"text": "", "like": "context=1"}, None, Workload.SEARCH),
        ("search", {"town": "Turku"}, PHOTO, Workload.AWAITING_TOWNS),
        ("towns", {"name": "Tur"}, None, Workload.AWAITING_TOWNS),
        ("product", {"id": "1"}, None, Workload.SEARCH),
    ],
)
def test_only_requests_that_need_a_pending_resource_wait_for_it(path, fields, files, expected_workload):
    assert classify_form("POST", f"/api/v1/{path}", fields, files, list(Resource)) == expected_workload
