"""Sends valid and invalid requests that Schemathesis generates from the OpenAPI document.

They reach an in-process application that runs no jobs, so no URL in them is ever fetched.
"""

import shutil
import socket

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.support.images import render_query_photo
from tests.support.portal import PASSWORD, STORE_FIELDS, PortalHarness
from webapp.rate_limits import RateLimiter

EXISTING_IDS = {"code": ["red-dress", "centre"], "id": ["red-dress"], "like": ["red-dress"], "store_code": ["centre"]}
"""Values that get a request past the 404."""
VALID_BODIES = {
    "POST /api/v1/search": {"like": "red-dress", "lat": 60.17, "lon": 24.94},
    "POST /api/v1/signup": {"name": "Elm", "email": "elm@example.com", "password": PASSWORD},
    "POST /api/v1/stores": STORE_FIELDS,
    "PUT /api/v1/stores/{code}": STORE_FIELDS,
    "POST /api/v1/stock": {"rows": [{"id": "red-dress", "store_code": "centre", "quantity": 1}]},
    "POST /api/v1/feeds": {"kind": "stock", "url": "http://127.0.0.1/stock.csv"},
}
"""A body with many generated fields always fails validation, so these are also sent with one generated field."""


@pytest.fixture
def portal(indexed_harness, tmp_path, monkeypatch):
    """A copy of the indexed site, without network access and without rate limits."""

    def fail_on_network_access(*arguments, **_):
        pytest.fail(f"The application tried to connect to {arguments}.")

    monkeypatch.setattr(socket.socket, "connect", fail_on_network_access)
    monkeypatch.setattr(socket, "getaddrinfo", fail_on_network_access)
    monkeypatch.setattr(RateLimiter, "consume_quota", lambda *_: None)
    shutil.copytree(indexed_harness.site.paths.home, tmp_path / "home")
    return PortalHarness(tmp_path)


def draw_mostly_true(data):
    return data.draw(st.integers(0, 3)) < 3


def substitute_known_values(fields, known_values, data):
    if not isinstance(fields, dict):
        return
    for name in sorted(known_values.keys() & fields):
        if name == "key_id" or draw_mostly_true(data):  # The test's own key must never be revoked.
            fields[name] = data.draw(st.sampled_from(known_values[name]))


def test_no_generated_request_causes_server_error(portal):
    operator = portal.create_operator()
    upload = {"kind": "stock", "file": (__file__, "a.csv")}
    job = operator.request_json("POST", "imports?retailer=1", status=202, data=upload)
    known_values = EXISTING_IDS | {
        "job_id": [job["id"]],
        "retailer_id": [1],
        "key_id": [0],
        "photo": [render_query_photo("red-dress")],
    }
    schema = schemathesis.openapi.from_wsgi("/openapi.json", portal.app)
    operations = [result.ok() for result in schema.get_all_operations()]
    status_codes = set()

    def fuzz_operation(operation):
        @settings(max_examples=settings().max_examples // 30, suppress_health_check=list(HealthCheck))
        @given(st.one_of(operation.as_strategy(mode) for mode in GenerationMode), st.data())
        def check_response(case, data):
            if operation.label in VALID_BODIES and isinstance(case.body, dict) and draw_mostly_true(data):
                generated_fields = [data.draw(st.sampled_from(list(case.body.items())))] if case.body else []
                case.body = VALID_BODIES[operation.label] | dict(generated_fields)
            substitute_known_values(case.path_parameters, known_values, data)
            substitute_known_values(case.body, known_values, data)
            case.query = {**(case.query or {}), "retailer": 1}
            response = case.call(headers=operator.headers)
            status_codes.add(response.status_code)
            assert response.status_code < 500, response.text
            assert response.status_code < 400 or (response.json()["error"] and response.json()["code"])

        check_response()

    # Suspension comes last, because it stops imports.
    for operation in sorted(operations, key=lambda operation: "suspend" in operation.path):
        fuzz_operation(operation)
    assert {200, 201, 422} <= status_codes
    assert operator.get("retailers")
