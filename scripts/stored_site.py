"""Write a small site in this version's storage formats, with the responses that it gives, as a test fixture.

python -m scripts.stored_site tests/stored/NAME.zip
"""

import io
import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import click
import numpy as np
from flask.testing import FlaskClient

from indexer.demo.synthetic.designs import GarmentDesign
from indexer.demo.synthetic.rendering import render_studio_image
from indexer.imports.dispatch import import_source
from indexer.imports.options import ImportOptions
from indexer.jobs.import_task import run_import_job
from indexer.pipeline.build import build_index
from search.engine import SearchEngine
from search.index.storage import load_index, save_index
from search.settings import Settings
from search.site import Site
from webapp.app import create_app
from webapp.services.accounts import create_account
from webapp.services.backup import create_backup
from webapp.services.retailers import get_retailer_by_name, set_approval

PASSWORD = "linen and wool"
NEVER_STALE_DAYS = 36_500
DESIGNS = {
    "dress": GarmentDesign("dress", "red"),
    "tee": GarmentDesign("t-shirt", "green"),
    "coat": GarmentDesign("coat", "beige"),
}
FEEDS = {
    "stores": 'store_code,name,latitude,longitude,hours\n007,Töölö,60.18,24.92,"Mo-Fr 10:00-18:00"\n8,Quay,60.2,25,\n',
    "products": (
        "id,item_group_id,title,image_link,price,size,brand,gender\n"
        "D-S,dress,Red dress,dress.jpg,49.90 EUR,S,Aava,female\nD-M,dress,Red dress,dress.jpg,49.90 EUR,M,Aava,female\n"
        "T,tee,Green tee,tee.jpg,15 EUR,L,,unisex\nC,coat,Beige coat,coat.jpg,120 EUR,M,,\n"
    ),
    "stock": (
        "id,store_code,quantity,availability\nD-S,007,4,\nD-M,8,9,\nD-M,007,0,\nT,007,2,\nT,8,,unknown\n"
        "C,8,5,\nC,007,,on_display_to_order\n"
    ),
}
RECORD_PATHS = ("retailer", "stores", "products", "products?store_code=007", "imports", "feeds", "keys")
SEARCH_FORMS: tuple[dict[str, Any], ...] = (
    {"like": "dress"},
    {"like": "coat", "lat": 60.17, "lon": 24.94},
    {"like": "tee", "method": "words"},
    {"like": "dress", "size": "M", "in_stock": "true", "max_price": 200},
    {"like": "coat", "category": "dress", "colour": "red"},
)
PROJECTION_STEPS = 32


@click.command(help=__doc__)
@click.argument("target", type=click.Path(dir_okay=False, path_type=Path))
def main(target: Path) -> None:
    with TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        site = Site(Settings(home=directory / "home", database_url=None, device="cpu", stale_days=NEVER_STALE_DAYS))
        client = create_app(site, SearchEngine(site)).test_client()
        account = {"name": "Acme", "email": "acme@example.com", "password": PASSWORD}
        api_key = _call_api(client, "POST", "signup", json=account)["key"]
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {api_key}"
        _create_catalogue(site, directory)
        _create_jobs(site, client)
        responses = _record_responses(client, directory / "dress.jpg")
        with (
            ZipFile(create_backup(site, directory)) as backup,
            ZipFile(target, "x", ZIP_DEFLATED, compresslevel=9) as output,
        ):
            for member in backup.namelist():
                output.writestr(member, backup.read(member))
    target.with_suffix(".key").write_text(f"{api_key}\n")
    target.with_suffix(".json").write_text(json.dumps(responses, ensure_ascii=False) + "\n", "utf-8")
    click.echo(f"Wrote {target} ({target.stat().st_size:,} bytes), the retailer's API key and the responses.")


def _call_api(client: FlaskClient, method: str, path: str, **request_options: Any) -> Any:
    response = client.open(f"/api/v1/{path}", method=method, **request_options)
    if response.status_code >= 400:
        raise click.ClickException(f"{method} {path} returned {response.status_code}: {response.text}")
    return response.get_json(silent=True)


def _create_catalogue(site: Site, directory: Path) -> None:
    create_account(site.database, "operator@example.com", PASSWORD)
    set_approval(site.database, get_retailer_by_name(site.database, "Acme"), approved=True)
    for external_id, design in DESIGNS.items():
        render_studio_image(design).reduce(2).save(directory / f"{external_id}.jpg", quality=80)
    for kind, feed in FEEDS.items():
        (directory / "feed.csv").write_text(feed, "utf-8")
        import_source(site, kind, directory / "feed.csv", ImportOptions("Acme"))
    build_index(site)
    _round_projections(site)


def _round_projections(site: Site) -> None:
    """Round the index's projection matrices, which are megabytes for any catalogue, so that they compress well."""
    index = load_index(site.paths.index_file)
    rounded = {
        name: np.round(array * PROJECTION_STEPS) / PROJECTION_STEPS + 0
        for name, array in vars(index.projection).items()
        if array.ndim >= 2
    }
    save_index(replace(index, projection=replace(index.projection, **rounded)), site.paths.index_file)


def _create_jobs(site: Site, client: FlaskClient) -> None:
    """Leave a job in each state but `running`, a saved column mapping and a schedule that was never fetched."""

    def upload_stock(content: str, *, preview: bool = False) -> str:
        form = {"kind": "stock", "preview": str(preview), "file": (io.BytesIO(content.encode()), "stock.csv")}
        return _call_api(client, "POST", "imports", data=form)["id"]

    mapped_job_id = upload_stock("Artikel,Filiale,Menge\nC,8,5\nmissing,8,1\n")
    run_import_job(site, mapped_job_id)
    columns = {"id": "Artikel", "store_code": "Filiale", "quantity": "Menge"}
    _call_api(client, "PUT", f"imports/{mapped_job_id}/mapping", json={"columns": columns})
    run_import_job(site, mapped_job_id)
    run_import_job(site, upload_stock("Tuote,Kauppa,Saldo\nC,8,1\n"))
    run_import_job(site, upload_stock("id,store_code,quantity\nC,8,1\n", preview=True))
    run_import_job(site, upload_stock('id,store_code,quantity\nC,8,"1'))
    schedule = _call_api(client, "POST", "feeds", json={"kind": "stock", "url": "https://shop.example/stock.csv"})
    _call_api(client, "DELETE", f"imports/{schedule['last_import']['id']}")
    upload_stock("id,store_code,quantity\nD-S,8,0\n")


def _record_responses(client: FlaskClient, photo_path: Path) -> dict[str, Any]:
    """Record requests that run no network, since a network's output varies between processors."""
    token = _call_api(client, "POST", "search", data={"photo": (io.BytesIO(photo_path.read_bytes()), "a.jpg")})["token"]
    searches = [
        {"form": form, "response": _call_api(client, "POST", "search", data=form)}
        for form in (*SEARCH_FORMS, {"token": token})
    ]
    with ZipFile(io.BytesIO(client.get("/api/v1/export").data)) as export:
        tables = {name: export.read(name).decode("utf-8-sig") for name in export.namelist() if name.endswith(".csv")}
    records = {path: _call_api(client, "GET", path) for path in RECORD_PATHS}
    return {"records": records, "export": tables, "searches": searches}


if __name__ == "__main__":
    main()
