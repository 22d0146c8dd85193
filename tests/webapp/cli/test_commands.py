import csv
import json
import socket
import subprocess
import sys
import traceback

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from models.errors import NearwearError
from search.settings import Settings
from search.site import Site
from tests.support.image_host import truncate_stored_image
from tests.support.images import encode_image, open_image, render_product_image, render_query_photo
from tests.support.servers import run_http_server
from webapp.cli import main

SECRET = "hush"


def assert_fails_with_message(process, expected_message):
    assert process.returncode != 0
    assert expected_message in process.stderr.splitlines()[-1]
    assert "Traceback" not in process.stderr


def test_build_from_directory_then_search_with_default_encoder(harness):
    for name in ("red-dress", "blue-dress", "green-tee"):
        harness.write_file(f"photos/{name}.jpg", render_product_image(name))
    harness.write_file("photos/broken.jpg", b"")
    build = harness.run_command("build", "photos", NEARWEAR_ENCODER="")
    assert build.returncode == 0
    assert "broken.jpg: The file is empty" in build.stdout
    assert "3 analysed, 0 already known, 0 skipped" in build.stdout
    assert "2/3" not in build.stderr
    assert "3/3" in build.stderr

    harness.write_file("stores.csv", "store_code,name,latitude,longitude\n1,High Street,-33.87,151.21\n")
    assert "1 added" in harness.run_command("import", "stores", "stores.csv", "--retailer", "My shop").stdout
    photo_path = harness.write_image(render_query_photo("blue-dress"))
    search = harness.run_command("search", photo_path, "--near", "-33.88,151.21", NEARWEAR_ENCODER="")
    assert search.stdout.splitlines()[1].endswith("blue-dress · High Street, 1.1 km · ask the shop")
    assert search.stderr == ""


def test_search_json_prints_one_line_per_photo_in_order_including_errors(indexed_harness):
    photo_paths = [
        indexed_harness.write_image(render_query_photo("green-tee")),
        "missing.jpg",
        indexed_harness.write_image(render_query_photo("red-dress")),
    ]
    process = indexed_harness.run_command("search", *photo_paths, "--json")
    lines = [json.loads(line) for line in process.stdout.splitlines()]
    assert [line["photo"] for line in lines] == photo_paths
    assert [lines[0]["results"][0]["id"], lines[2]["results"][0]["id"]] == ["green-tee", "red-dress"]
    assert "can't be read" in lines[1]["error"]
    assert lines[1]["code"] == "invalid_image"
    assert_fails_with_message(process, "missing.jpg")


def test_describe_needs_no_site_and_writes_full_resolution_mask(harness):
    harness.write_file("dress.jpg", encode_image(open_image(render_product_image("red-dress")).resize((1600, 2000))))
    process = harness.run_command("describe", "dress.jpg", "--json", "--masks", "masks")
    (garment,) = json.loads(process.stdout)["garments"]
    assert [garment[name] for name in ("region", "category", "pattern")] == ["dress", "dress", "solid"]
    assert [garment[name] for name in ("joints", "sleeve_length", "hem_length", "hem_type")] == [None] * 4
    assert garment["description"] == "red dress"
    mask = np.asarray(Image.open(harness.directory / "masks" / "dress.png"))
    assert (mask.shape, mask[0, 0], mask[1200, 800]) == ((2000, 1600), 0, 5)
    assert not harness.site.paths.home.exists()


def test_describe_draws_overlay_on_garment_only(harness):
    image = render_product_image("blue-dress")
    harness.write_file("dress.png", image)
    assert "0. blue dress" in harness.run_command("describe", "dress.png", "--draw", "overlays").stdout
    overlay = Image.open(harness.directory / "overlays" / "dress.jpg")
    difference = np.asarray(overlay, int) - np.asarray(open_image(image).resize(overlay.size))
    assert difference[550:600, 380:400, 0].mean() > 30
    assert abs(difference[:20, :20]).max() < 5


def test_describe_prints_retailer_attributes_as_csv(harness):
    harness.import_products(
        {"id": "007", "title": "=1+1", "image": render_product_image("dotted-dress")},
        {"id": "bad", "image": render_product_image("green-tee")},
    )
    truncate_stored_image(harness.site, render_product_image("green-tee"))
    harness.import_products({"id": "theirs", "image": render_product_image("red-dress")}, retailer="Other")
    output = harness.run_command("describe", "--retailer", "acme").stdout
    rows = csv.DictReader(output.removeprefix("\ufeff").splitlines())
    assert [(row["id"], row["title"], row["description"]) for row in rows] == [
        ("007", "'=1+1", "navy spotted dress"),
        ("bad", "bad", ""),
    ]


@pytest.mark.parametrize(
    ("arguments", "variables", "expected_message"),
    [
        ("search a.png", {}, "no index yet"),
        ("search a.png --near 95,10", {}, "latitude"),
        ("search a.png --near Helsinki", {}, "LAT,LON"),
        ("search a.png --box 1,2,3", {}, "left,top,right,bottom"),
        ("describe a.png --masks .", {}, "would overwrite"),
        ("search", {}, "Give photos"),
        ("describe --retailer Nobody", {}, "No retailer"),
        ("evaluate", {}, "no images"),
        ("describe notes.txt", {}, "not an image"),
        ("build", {}, "no images"),
        ("build nowhere", {}, "does not exist"),
        ("import stock notes.txt --retailer Acme", {}, "has no table"),
        ("build", {"NEARWEAR_DEVICE": "tpu"}, "NEARWEAR_DEVICE"),
        ("build", {"NEARWEAR_DATABASE_URL": "nonsense"}, "NEARWEAR_DATABASE_URL"),
        ("build", {"NEARWEAR_HOME": "notes.txt"}, "notes.txt"),
    ],
)
def test_invalid_input_fails_with_one_message(harness, arguments, variables, expected_message):
    harness.write_file("a.png", render_product_image("red-dress"))
    harness.write_file("notes.txt", "milk, eggs")
    _ = harness.site.database
    assert_fails_with_message(harness.run_command(*arguments.split(), **variables), expected_message)


@pytest.mark.parametrize(
    "arguments",
    ["status", "retailers list", "backup a.zip", "search a.png", "describe --retailer A", "evaluate", "build"],
)
def test_missing_home_is_reported_and_not_created(tmp_path, monkeypatch, arguments):
    monkeypatch.setenv("NEARWEAR_HOME", str(tmp_path / "mistyped"))
    command_name, *command_arguments = arguments.split()
    error = CliRunner().invoke(main.commands[command_name], command_arguments).exception
    assert f"no site in {tmp_path / 'mistyped'}" in str(error)
    assert not any(tmp_path.iterdir())


def test_command_leaves_no_sqlite_journal_files(harness):
    harness.write_file("stores.csv", "store_code,name,latitude,longitude\n1,Quay,60.17,24.94\n")
    assert harness.run_command("import", "stores", "stores.csv", "--retailer", "Acme").returncode == 0
    assert [path.name for path in harness.site.paths.home.glob("catalogue.*")] == ["catalogue.db"]


def test_dry_run_creates_no_site(harness):
    harness.write_file("photos/dress.jpg", render_product_image("red-dress"))
    process = harness.run_command(
        "import", "products", "photos", "--retailer", "Acme", "--dry-run", TMPDIR=str(harness.directory)
    )
    assert process.returncode == 0
    assert "1 added" in process.stdout
    assert [path.name for path in harness.directory.iterdir()] == ["photos"]


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("NEARWEAR_METRICS_TOKEN", SECRET),
        ("NEARWEAR_GEOCODER_OPTIONS", f'["{SECRET}"]'),
        ("NEARWEAR_GEOCODER_OPTIONS", f"api_key={SECRET}"),
        ("NEARWEAR_PRIVATE_ORIGINS", f"http://me:{SECRET}@pim.example"),
        ("NEARWEAR_DATABASE_URL", f"postgresql://me:{SECRET}/nearwear"),
        ("NEARWEAR_DATABASE_URL", f"postgresql://me:a@b:{SECRET}@/nearwear"),
        ("NEARWEAR_DATABASE_URL", f"postgresql://me:a@{SECRET}@/nearwear?host=SOCKET_DIRECTORY"),
    ],
)
def test_invalid_setting_error_names_variable_but_not_value(tmp_path, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value.replace("SOCKET_DIRECTORY", str(tmp_path)))
    with pytest.raises(NearwearError, match=variable) as exception_info:
        _ = Site(Settings.from_environment()).database
    assert SECRET not in "".join(traceback.format_exception(exception_info.value))


def test_geocoder_connection_reset_does_not_log_api_key(harness):
    def reset_connection(_):
        raise ConnectionResetError

    harness.write_file("stores.csv", "store_code,name,address\n1,Quay,Quay 1\n")
    with run_http_server(reset_connection) as (url, requested_paths):
        options = json.dumps({"api_key": SECRET, "domain": url.removeprefix("http://"), "scheme": "http"})
        variables = {"NEARWEAR_GEOCODER": "opencage", "NEARWEAR_GEOCODER_OPTIONS": options}
        process = harness.run_command("import", "stores", "stores.csv", "--retailer", "Acme", **variables)
    assert SECRET in requested_paths[0]
    assert "isn't answering" in process.stdout
    assert SECRET not in process.stdout + process.stderr


def test_failed_model_download_fails_with_one_message(harness):
    photo_path = harness.write_image(render_product_image("red-dress"))
    with run_http_server(lambda _: (404, {}, b"")) as (url, _):
        process = harness.run_command("describe", photo_path, HF_HUB_CACHE=str(harness.directory), HF_ENDPOINT=url)
    assert_fails_with_message(process, "couldn't be downloaded")


def test_serve_on_busy_port_fails_with_one_message(harness):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        _, port = listener.getsockname()
        assert_fails_with_message(harness.run_command("serve", "--port", port), "another --port")


@pytest.mark.parametrize("arguments", ["retailers list", "backup .", "import stores stores.csv --retailer Acme"])
def test_command_without_images_imports_no_heavy_library(harness, arguments):
    harness.import_stores(centre=1)
    process = harness.run_command(*arguments.split(), PYTHONPROFILEIMPORTTIME="1")
    imported_modules = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert process.returncode == 0
    assert "sqlalchemy" in imported_modules
    assert not imported_modules & {"numpy", "PIL", "cv2", "requests", "bs4", "werkzeug", "rich.progress"}


def test_importing_cli_loads_no_heavy_library():
    program = "import sys, webapp.cli; print(*{'numpy', 'sqlalchemy', 'flask', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
