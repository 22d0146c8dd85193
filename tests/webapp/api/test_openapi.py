import pytest

PUBLIC_TAGS = {"Search", "Counts", "Getting a key"}
OWN_ACCOUNT_TAGS = {"Account", "Operator"}
PUBLIC_PATHS = {
    "/api/v1/counts",
    "/api/v1/login",
    "/api/v1/product",
    "/api/v1/search",
    "/api/v1/signup",
    "/api/v1/towns",
    "/healthz",
}


@pytest.fixture(scope="module")
def document(indexed_client):
    return indexed_client.get("/openapi.json").json


@pytest.fixture(scope="module")
def operations(document):
    return [operation for path_item in document["paths"].values() for operation in path_item.values()]


def resolve_schema(document, schema):
    return document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]


def test_document_describes_search_form(document):
    content = document["paths"]["/api/v1/search"]["post"]["requestBody"]["content"]
    schema = resolve_schema(document, content["multipart/form-data"]["schema"])
    assert {"photo", "lat", "lon", "radius_km", "size", "box", "limit"} <= schema["properties"].keys()


def test_document_lists_each_used_tag_once(document, operations):
    used_tags = {tag for operation in operations for tag in operation["tags"]}
    assert sorted(tag["name"] for tag in document["tags"]) == sorted(used_tags)


def test_document_lists_every_route_and_only_public_ones_lack_security(document, indexed_client):
    api_routes = {rule.rule for rule in indexed_client.application.url_map.iter_rules() if "/api/" in rule.rule}
    assert len(document["paths"]) == len(api_routes | {"/healthz"})
    unsecured_paths = {
        path
        for path, path_item in document["paths"].items()
        for operation in path_item.values()
        if not operation.get("security")
    }
    assert unsecured_paths == PUBLIC_PATHS
    response = indexed_client.get("/api/v1/stores")
    assert (response.status_code, response.json["code"]) == (401, "authentication_failed")
    assert response.json["error"].startswith("Send a valid API key")


def test_every_protected_operation_declares_bearer_scheme(document, operations):
    assert document["components"]["securitySchemes"] == {"key": {"type": "http", "scheme": "bearer"}}
    for operation in operations:
        expected_security = None if operation["tags"][0] in PUBLIC_TAGS else [{"key": []}]
        assert operation.get("security") == expected_security, operation["summary"]


def test_every_retailer_operation_declares_retailer_parameter(operations):
    for operation in operations:
        has_parameter = any(parameter["name"] == "retailer" for parameter in operation["parameters"])
        assert has_parameter == (operation["tags"][0] not in PUBLIC_TAGS | OWN_ACCOUNT_TAGS), operation["summary"]


def test_retailer_operation_declares_422_only_if_it_validates_input(document):
    paths = document["paths"]
    assert "422" not in paths["/api/v1/retailer"]["get"]["responses"]
    assert "422" not in paths["/api/v1/feeds/{schedule_id}"]["delete"]["responses"]
    assert "422" in paths["/api/v1/retailer"]["patch"]["responses"]
    assert "422" in paths["/api/v1/products"]["get"]["responses"]


def test_every_error_response_requires_error_and_code(document, operations):
    for operation in operations:
        assert "4XX" in operation["responses"]
        for status, response in operation["responses"].items():
            if status.startswith(("4", "5")):
                schema = resolve_schema(document, response["content"]["application/json"]["schema"])
                assert schema["required"] == ["error", "code"]


def test_only_documentation_page_allows_inline_assets(indexed_client):
    default_policy = indexed_client.get("/").headers["Content-Security-Policy"]
    documentation_policy = indexed_client.get("/docs").headers["Content-Security-Policy"]
    assert "unsafe-inline" not in default_policy
    assert documentation_policy.startswith(
        f"{default_policy}; style-src 'self' 'unsafe-inline'; script-src 'self' 'sha"
    )
