"""Snapshots of the interfaces that users' programs depend on.

After a deliberate change, rewrite them with `UPDATE_SNAPSHOTS=1 pytest tests/compatibility` and review the diff.
"""

import io
import json
import os
import re
from pathlib import Path
from zipfile import ZipFile

import click
import pytest
from click.testing import CliRunner

from search.engine import SearchEngine
from search.settings import Settings
from search.site import Site
from webapp.app import create_app
from webapp.cli import main

SNAPSHOT_DIRECTORY = Path(__file__).with_name("snapshots")
STORED_SITE = Path(__file__).parents[1] / "stored" / "0003-recorded.zip"
METRICS_TOKEN = "0123456789abcdef"
HELP_WIDTH = 120
DOCUMENTATION_KEYWORDS = {"title", "description"}


def assert_matches_snapshot(name, lines):
    path = SNAPSHOT_DIRECTORY / name
    actual = "\n".join(lines) + "\n"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(actual, "utf-8")
    assert actual == path.read_text("utf-8")


def iter_command_paths(command, path=()):
    yield path
    if isinstance(command, click.Group):
        for name, subcommand in command.commands.items():
            yield from iter_command_paths(subcommand, (*path, name))


def iter_schema_fields(schema, components, path):
    """Yield a line for each leaf and container of a JSON schema. References are inlined, so class names don't count."""
    schema = dict(schema)
    if reference := schema.pop("$ref", None):
        schema = components[reference.rpartition("/")[2]] | schema
    children = [(f"{path}.{name}", child) for name, child in schema.pop("properties", {}).items()]
    children += [(f"{path}[{index}]", child) for index, child in enumerate(schema.pop("prefixItems", []))]
    if "items" in schema:
        children.append((f"{path}[]", schema.pop("items")))
    if isinstance(schema.get("additionalProperties"), dict):
        children.append((f"{path}.*", schema.pop("additionalProperties")))
    if options := schema.pop("anyOf", None):
        children += [(path, option) for option in options if option != {"type": "null"}]
        schema["nullable"] = {"type": "null"} in options
    constraints = {name: value for name, value in schema.items() if name not in DOCUMENTATION_KEYWORDS}
    yield f"{path} {json.dumps(constraints, sort_keys=True)}"
    for child_path, child in children:
        yield from iter_schema_fields(child, components, child_path)


def iter_operation_fields(operation, components):
    for parameter in sorted(operation.get("parameters", []), key=lambda parameter: parameter["name"]):
        yield from iter_schema_fields(parameter["schema"], components, f"{parameter['in']}.{parameter['name']}")
    for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
        yield from iter_schema_fields(body["schema"], components, media_type)
    for status, response in operation["responses"].items():
        if status.startswith("2"):
            for body in response.get("content", {}).values():
                yield from iter_schema_fields(body["schema"], components, status)


def iter_json_keys(value, path=""):
    if isinstance(value, dict):
        for name, child in value.items():
            yield f"{path}.{name}"
            yield from iter_json_keys(child, f"{path}.{name}")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with ZipFile(STORED_SITE) as archive:
        archive.extractall(home)
    return home


@pytest.fixture(scope="module")
def client(home):
    site = Site(Settings(home=home, metrics_token=METRICS_TOKEN))
    client = create_app(site, SearchEngine(site)).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {STORED_SITE.with_suffix('.key').read_text().strip()}"
    return client


def run_command(home, *arguments):
    result = CliRunner().invoke(main, arguments, env={"NEARWEAR_HOME": str(home)})
    assert result.exit_code == 0, result.output
    return result.stdout


def test_help_of_every_command_matches_snapshot():
    pages = [
        CliRunner().invoke(main, [*path, "--help"], prog_name="nearwear", terminal_width=HELP_WIDTH).output
        for path in iter_command_paths(main)
    ]
    assert_matches_snapshot("help.txt", pages)


def test_openapi_operations_and_fields_match_snapshot(client):
    document = client.get("/openapi.json").json
    lines = []
    for path, operations in sorted(document["paths"].items()):
        for method, operation in sorted(operations.items()):
            lines.append(f"{method.upper()} {path} security={json.dumps(operation.get('security', []))}")
            lines += [f"  {line}" for line in iter_operation_fields(operation, document["components"]["schemas"])]
    assert_matches_snapshot("openapi.txt", lines)


def test_routes_match_snapshot(client):
    routes = {
        f"{re.sub('<[^>]+>', '*', rule.rule)} {method}"
        for rule in client.application.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
    }
    assert_matches_snapshot("routes.txt", sorted(routes))


def test_metric_names_and_labels_match_snapshot(client):
    client.get("/api/v1/keys")
    text = client.get("/metrics", headers={"Authorization": f"Bearer {METRICS_TOKEN}"}).text
    samples = {re.sub('="[^"]*"', "", sample) for sample in re.findall(r"^nearwear_\S+", text, re.MULTILINE)}
    assert_matches_snapshot("metrics.txt", sorted(samples))


def test_csv_headers_match_snapshot(client, home):
    with ZipFile(io.BytesIO(client.get("/api/v1/export").data)) as export:
        tables = {f"export {name}": export.read(name).decode() for name in export.namelist() if name.endswith(".csv")}
    finished_job = next(job for job in client.get("/api/v1/imports").json if job["state"] == "done")
    tables["import problems"] = client.get(f"/api/v1/imports/{finished_job['id']}/problems").text
    tables["describe --retailer"] = run_command(home, "describe", "--retailer", "Acme")
    headers = {name: text.removeprefix("\ufeff").splitlines()[0] for name, text in tables.items()}
    assert_matches_snapshot("csv_headers.txt", [f"{name}: {header}" for name, header in headers.items()])


def test_json_keys_outside_openapi_match_snapshot(client, home):
    status = json.loads(run_command(home, "status", "--json"))
    with ZipFile(io.BytesIO(client.get("/api/v1/export").data)) as export:
        account = json.loads(export.read("account.json"))
    keys = [*iter_json_keys(status, "status"), *iter_json_keys(account, "account.json")]
    assert_matches_snapshot("json_keys.txt", keys)
