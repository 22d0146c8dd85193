"""The wheel, installed outside this checkout as an operator installs it. Only the dependencies are shared."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path
from urllib.parse import urljoin

import pytest
import requests

from tests.support.images import render_product_image, render_query_photo
from tests.support.servers import run_http_server, run_nearwear_server

CHECKOUT = Path(__file__).parents[1]
PACKAGES = ("models", "search", "indexer", "webapp")


def run_pip(*arguments):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run([sys.executable, "-m", "pip", "-q", *arguments], env=environment, check=True)


def list_package_files(root):
    paths = (path for package in PACKAGES for path in (root / package).rglob("[!.]*") if path.is_file())
    return {path.relative_to(root).as_posix() for path in paths if path.parent.name != "__pycache__"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a copy, since setuptools would include stale files from an earlier build in the checkout."""
    source = tmp_path_factory.mktemp("source")
    for package in PACKAGES:
        shutil.copytree(CHECKOUT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, source)
    run_pip("wheel", "--no-deps", "--no-index", "--no-build-isolation", "--wheel-dir", source, source)
    return next(source.glob("*.whl"))


def test_wheel_contains_exactly_the_package_files(wheel):
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == list_package_files(CHECKOUT)


def test_installed_wheel_builds_searches_and_serves_offline(wheel, harness, tmp_path, analyser):
    venv_directory = tmp_path / "venv"
    venv.create(venv_directory, symlinks=True)
    run_pip("--python", venv_directory, "install", "--no-deps", "--no-index", wheel)
    # A directory in a .pth file provides its packages, but not its own .pth files, such as the editable install's.
    (next(venv_directory.glob("lib/*/site-packages")) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    harness.command = str(venv_directory / "bin" / "nearwear")
    for name in ("red-dress", "green-tee"):
        harness.write_file(f"photos/{name}.jpg", render_product_image(name))

    with run_http_server(lambda _: (503, {}, b"")) as (hub_url, hub_requests):
        harness.environment |= {"PYTHONPATH": "", "HF_ENDPOINT": hub_url}
        build = harness.run_command("build", "photos")
        assert "2 analysed" in build.stdout, build.stderr
        photo_path = harness.write_image(render_query_photo("green-tee"))
        assert "green-tee" in harness.run_command("search", photo_path, "--limit", 1).stdout
        with run_nearwear_server(harness, "serve") as server:
            response = requests.post(f"{server.url}/api/v1/search", files={"photo": render_query_photo("red-dress")})
            assert response.json()["results"][0]["id"] == "red-dress"
            asset_paths = re.findall(r'(?:src|href)="(/[^"]*)"', requests.get(server.url).text)
            assert any(".js" in path for path in asset_paths)
            for path in (*asset_paths, "/login", "/docs"):
                assert requests.get(urljoin(server.url, path)).status_code == 200, path
    assert hub_requests == []
