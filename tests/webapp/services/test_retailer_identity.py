"""What identifies a retailer across renaming, deletion and backups, and what deletion leaves on disk."""

from random import Random

from click.testing import CliRunner
from sqlalchemy import delete, func, select

from indexer.imports.dispatch import import_feed
from indexer.jobs import import_task, index_task
from search.catalogue.portal_tables import Account, ApiKey, Schedule
from search.catalogue.queries import get_public_colourways
from search.catalogue.tables import Colourway, Product, Retailer, Store, Variant
from search.index.storage import load_index
from tests.support.images import DESIGNS, render_product_image
from tests.support.jobs import execute_statement
from tests.support.portal import PASSWORD, ApiClient
from tests.support.site import SiteHarness
from webapp.cli import main
from webapp.context import EXTENSION_NAME
from webapp.services import accounts, api_keys
from webapp.services.backup import create_backup, restore_backup

STORES_CSV = "store_code,name,latitude,longitude\na,Acme,60.17,24.94\n"


def rename_shop(api, name, expected_status=200, query=""):
    return api.request_json("PATCH", f"retailer{query}", {"name": name}, expected_status)


def sign_up_as(portal, name):
    request = {"name": name, "email": "stranger@example.com", "password": PASSWORD}
    return ApiClient(portal).send_request("POST", "signup", json=request)


def test_retailer_and_operator_rename_shop(portal):
    api = portal.sign_up()
    portal.sign_up("Straße")
    operator_api = portal.create_operator()
    api.import_feed("stores", STORES_CSV)
    for name, expected_status in [(" STRASSE ", 409), ("", 422), (None, 422), ("x" * 301, 422), ("ACME", 200)]:
        rename_shop(api, name, expected_status)

    renames = [
        lambda name: rename_shop(api, name),
        lambda name: rename_shop(operator_api, name, query="?retailer=1"),
        lambda name: portal.create_page_client("Acme").post("/retailers/1/settings", name=name),
        lambda name: portal.create_page_client("operator").post("/retailers/1/settings", name=name),
        lambda name: CliRunner().invoke(main, ["retailers", "rename", "shop 3", name], env=portal.environment),
    ]
    for index, rename in enumerate(renames):
        rename(f" Shop  {index}")
        assert (api.get("retailer")["name"], api.get("stores")[0]["name"]) == (f"Shop {index}",) * 2
    assert sign_up_as(portal, "Acme").status_code == 201, "an unapproved retailer keeps no former name"


def test_former_name_identifies_approved_retailer_until_released(portal):
    api = portal.sign_up()
    other_api = portal.sign_up("Birch")
    portal.create_operator().post("retailers/1/approve")
    portal.import_stores(a=1)
    portal.import_products({"id": "dress", "image_link": ""})
    ApiClient(portal).post("counts", {"event": "opened", "retailer": "Acme", "store_code": "a"}, 204)

    assert rename_shop(api, "Elm")["former_names"] == ["Acme"]
    portal.app.extensions[EXTENSION_NAME].event_counter.flush_counts()
    assert api.get("dashboard")["stores"][0]["opened"] == 1
    with portal.site.database.read_transaction() as session:  # The lookup of `/product?id=dress&retailer=Acme`.
        assert get_public_colourways(session, "dress", "Acme")[0].product.retailer.name == "Elm"
    portal.import_stores("acme", b=2)
    assert len(api.get("stores")) == 2
    assert "former name" in rename_shop(other_api, "acme", 409)["error"]
    assert sign_up_as(portal, "Acme").status_code == 409

    assert rename_shop(api, "Acme")["former_names"] == ["Elm"]
    api.request_json("PATCH", "retailer", {"forget_former_names": True})
    rename_shop(other_api, "Elm")


def test_running_import_follows_its_retailer_when_another_takes_the_name(portal, monkeypatch):
    def import_after_renaming(*arguments):
        rename_shop(api, "Elm")
        rename_shop(other_api, "Acme")
        return import_feed(*arguments)

    api = portal.sign_up()
    other_api = portal.sign_up("Birch")
    monkeypatch.setattr(import_task, "import_feed", import_after_renaming)
    assert api.import_feed("stores", STORES_CSV)["state"] == "done"
    assert (len(api.get("stores")), other_api.get("stores")) == (1, [])


def create_and_delete_retailer(harness):
    """Create and delete a retailer with one row in each table whose ids a client can hold. Return those ids."""
    database = harness.site.database
    harness.import_stores(a=1)
    harness.import_products({"id": "dress", "image_link": ""})
    with database.read_transaction() as session:
        retailer = session.scalars(select(Retailer)).one()
    api_keys.create_api_key(database, accounts.create_account(database, "a@example.com", PASSWORD, retailer), "Till")
    schedule = {"kind": "stock", "url": "", "full": False, "every_hours": 1, "due_at": func.current_timestamp()}
    execute_statement(database, Schedule.__table__.insert().values(retailer_id=retailer.id, **schedule))
    with database.read_transaction() as session:
        models = (Retailer, Store, Product, Colourway, Variant, Account, ApiKey, Schedule)
        ids = {model: session.scalar(select(func.max(model.id))) for model in models}
    execute_statement(database, delete(Retailer))
    return ids


def test_ids_are_not_reused_after_deletion_or_restore(harness, database_url, tmp_path, request):
    accounts.create_account(harness.site.database, "operator@example.com", PASSWORD)
    first_ids = create_and_delete_retailer(harness)
    second_ids = create_and_delete_retailer(harness)
    target_url = database_url and request.getfixturevalue("create_postgres_database")()
    restored_harness = SiteHarness(tmp_path / "restored", database_url=target_url)
    restore_backup(restored_harness.site, create_backup(harness.site, tmp_path))
    third_ids = create_and_delete_retailer(restored_harness)
    for model, first_id in first_ids.items():
        assert first_id < second_ids[model] < third_ids[model], model


def test_outdated_operator_page_does_not_approve_later_retailer(portal):
    portal.create_operator()
    portal.sign_up().request_json("DELETE", "retailer", {"password": PASSWORD}, 204)
    stranger_api = portal.sign_up()
    assert portal.create_page_client("operator").post("/operator/1/approve").status_code == 404
    assert stranger_api.get("retailer")["standing"] == "waiting"


def test_deleted_retailer_leaves_no_text_in_home_directory(portal):
    rng = Random(0)
    clients = {name: portal.sign_up(name) for name in ("Quince", "Walnut", "Juniper")}
    # Interleaved rows in random order make SQLite rebalance its pages, which leaves stale copies of rows in them.
    for _ in range(3):
        for name, api in clients.items():
            rows = (f"{rng.getrandbits(32):x}-{name},{name} dress,\n" for _ in range(150))
            api.import_feed("products", "id,title,image_link\n" + "".join(rows) + f"{name}-untitled,,\n")
    for name in ("Quince", "Walnut"):
        api = clients[name]
        api.upload_feed("stores", STORES_CSV.replace("\na,", f"\n{name},"))
        api.request_json("PUT", "email", {"email": f"{name}@example.org", "password": PASSWORD}, 204)
        api.request_json("DELETE", "retailer", {"password": PASSWORD}, 204)
        files = [path for path in portal.site.paths.home.rglob("*") if path.is_file()]
        assert [path.name for path in files if name.lower().encode() in path.read_bytes().lower()] == []
    assert clients["Juniper"].get("dashboard")["products"] == 450


def test_deleted_retailer_leaves_no_features_in_index(portal, monkeypatch):
    monkeypatch.setattr(index_task, "lower_process_priority", lambda: None)
    small_api, large_api = portal.sign_up("Small"), portal.sign_up("Large")
    small_design, *large_designs = DESIGNS  # Too small a share for the refit that obsolete rows cause.
    for name, designs in (("Small", [small_design]), ("Large", large_designs)):
        portal.import_products(*({"id": key, "image": render_product_image(key)} for key in designs), retailer=name)
    index_task.update_index(portal.site)

    small_api.request_json("DELETE", "retailer", {"password": PASSWORD}, 204)
    signature = index_task.update_index(portal.site)
    assert len(load_index(portal.site.paths.index_file)) == len(large_designs)
    assert index_task.update_index(portal.site) == signature

    large_api.request_json("DELETE", "retailer", {"password": PASSWORD}, 204)
    index_task.update_index(portal.site)
    assert not portal.site.paths.index_file.exists()
