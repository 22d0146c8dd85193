from tests.support.portal import PASSWORD, ApiClient


def test_api_key_is_returned_once_stored_hashed_and_revocable(portal):
    api = portal.sign_up()
    created_key = api.post("keys", {"name": "Till"}, 201)
    till_api = ApiClient(portal, created_key["key"])
    assert till_api.get("retailer")["standing"] == "waiting"
    assert [(key["name"], "key" in key) for key in api.get("keys")] == [("Made at sign-up", False), ("Till", False)]

    database_bytes = b"".join(path.read_bytes() for path in portal.site.paths.home.glob("catalogue.db*"))
    assert created_key["key"].encode() not in database_bytes
    assert PASSWORD.encode() not in database_bytes

    api.request_json("DELETE", f"keys/{created_key['id']}", status=204)
    till_api.get("retailer", 401)


def test_api_key_is_rejected_beyond_limit(portal, monkeypatch):
    api = portal.sign_up()
    monkeypatch.setattr("webapp.services.api_keys.MAX_API_KEYS", 1)
    assert api.post("keys", {"name": "Till"}, 429)["code"] == "limit_exceeded"
