"""Log redaction, access logging and compression follow what a blueprint or a view declares."""

import logging
import time

import pytest
from flask import Blueprint, request

from webapp.middleware.admission import QUEUED_AT_KEY
from webapp.middleware.policy import PolicyBlueprint, RoutePolicy, declare_policy

SHOPPER_TEXT = "somethingprivate"
OPT_OUT_POLICY = RoutePolicy(redact_exceptions=False)


def get_content_encoding(client, path):
    return client.get(path, headers={"Accept-Encoding": "gzip, br"}).content_encoding


@pytest.mark.parametrize(
    ("blueprint_policy", "view_policy", "is_redacted"),
    [
        (None, None, True),
        (RoutePolicy(), None, True),
        (OPT_OUT_POLICY, None, False),
        (None, OPT_OUT_POLICY, False),
        (OPT_OUT_POLICY, RoutePolicy(), True),
    ],
)
def test_new_blueprint_is_redacted_unless_it_opts_out(portal, caplog, blueprint_policy, view_policy, is_redacted):
    def parse_text():
        return str(float(request.args["text"]))

    blueprint = PolicyBlueprint("new", __name__, blueprint_policy) if blueprint_policy else Blueprint("new", __name__)
    blueprint.get("/new")(declare_policy(view_policy)(parse_text) if view_policy else parse_text)
    portal.app.register_blueprint(blueprint)

    assert portal.app.test_client().get("/new", query_string={"text": SHOPPER_TEXT}).status_code == 500
    assert "GET /new failed" in caplog.text
    assert "ValueError" in caplog.text
    assert (SHOPPER_TEXT not in caplog.text) == is_redacted


def test_new_blueprint_is_not_compressed(portal):
    blueprint = Blueprint("new", __name__)
    blueprint.get("/new")(lambda: "compressible " * 1000)
    portal.app.register_blueprint(blueprint)
    assert get_content_encoding(portal.app.test_client(), "/new") is None


@pytest.mark.parametrize(
    ("path", "expected_encoding"),
    [("/", "br"), ("/static/base.css", "br"), ("/leaflet/leaflet.js", "br"), ("/login", None)],
)
def test_storefront_is_compressed_but_portal_is_not(indexed_client, path, expected_encoding):
    assert get_content_encoding(indexed_client, path) == expected_encoding


@pytest.mark.parametrize("path", ["/static/base.css", "/leaflet/leaflet.js"])
def test_compressed_static_file_is_revalidated_by_etag(indexed_client, path):
    headers = {"Accept-Encoding": "br"}
    etag = indexed_client.get(path, headers=headers).headers["ETag"]
    assert indexed_client.get(path, headers=headers | {"If-None-Match": etag}).status_code == 304


@pytest.mark.parametrize(
    ("path", "is_logged"),
    [
        ("/", True),
        ("/login", True),
        ("/healthz", False),
        ("/logo", False),
        ("/static/base.css", False),
        ("/leaflet/leaflet.js", False),
        ("/swagger/swagger-ui.css", False),
        ("/static/missing.css", True),
    ],
)
def test_access_log_omits_successful_asset_requests_and_health_checks(indexed_client, caplog, path, is_logged):
    with caplog.at_level(logging.INFO, "webapp.middleware.access_log"):
        indexed_client.get(path, environ_overrides={QUEUED_AT_KEY: time.monotonic()})
    assert ("GET /" in caplog.text) == is_logged
