"""Measures the storefront's initial page weight, and the server time of each filter change.

The site has 40 independent stores, three small chains and a chain of 25 stores. Its images' features are those of
synthetic renders plus noise, because analysing thousands of images would take minutes.
"""

import csv
import io
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from bs4 import BeautifulSoup
from flask.testing import FlaskClient

from indexer.demo.examples import EXAMPLE_COUNT, DemoExamples
from indexer.demo.retailers import EXAMPLE_LOCATIONS, OPENING_HOURS
from indexer.demo.synthetic.designs import GarmentDesign, generate_designs
from indexer.demo.synthetic.rendering import render_query_photo
from indexer.imports.dispatch import import_source
from indexer.imports.options import ImportOptions
from indexer.pipeline.build import build_index
from models.arrays import l2_normalize
from models.inference.checkpoints import DINOV2_MODEL
from models.inference.runtime import InferenceRuntime
from models.pipeline import GarmentAnalyser
from scripts.support.analysis import analyse_designs
from search.catalogue.analyses import load_listed_entries, save_analysis
from search.catalogue.database import CacheScope
from search.engine import SearchEngine
from search.settings import Settings
from search.site import Site
from webapp.app import create_app
from webapp.server.main import tune_process_for_serving

FeedRow = dict[str, object]


class RetailerSize(NamedTuple):
    store_count: int
    product_count: int


RETAILER_SIZES = [RetailerSize(25, 1500), *[RetailerSize(4, 300)] * 3, *[RetailerSize(1, 60)] * 40]
SIZES = ("XS", "S", "M", "L", "XL")
DESIGNS = [colourways[0] for colourways in generate_designs(24)]
ROUND_COUNT = 20
STOREFRONT_FIELDS = {"lat": 60.17, "lon": 24.94, "radius_km": 25, "stores": 12}
"""What the storefront sends by default."""
FILTER_CHANGES: dict[str, dict[str, object]] = {
    "no filter": {},
    "radius": {"radius_km": 2},
    "size": {"size": "M"},
    "colour": {"colour": DESIGNS[0].colour},
    "price": {"max_price": 60, "currency": "EUR"},
    "open now": {"open_now": True},
    "in stock": {"in_stock": True},
    "distance weight": {"distance_weight": 0.3},
    "combined filters": {"size": "M", "max_price": 90, "open_now": True, "in_stock": True},
    "no close match": {"radius_km": 0.01},
    "50 stores a result": {"stores": 50},
}
BROWSER_HEADERS = {"Accept-Encoding": "gzip, deflate, br, zstd"}


def generate_feeds(retailer_index: int, retailer_size: RetailerSize, image_directory: Path) -> dict[str, list[FeedRow]]:
    """Return one retailer's rows by feed type, and write a unique placeholder file for each product's image."""
    rng = Random(retailer_index)
    store_codes = range(retailer_size.store_count)
    stores: list[FeedRow] = [
        {
            "store_code": code,
            "name": f"Shop {retailer_index}.{code}",
            "hours": rng.choice([*OPENING_HOURS, "24/7"]),
            "latitude": rng.gauss(60.21, 0.03),
            "longitude": rng.gauss(24.94, 0.08),
        }
        for code in store_codes
    ]
    variants: list[FeedRow] = []
    for product_id in range(retailer_size.product_count):
        image_path = image_directory / f"{retailer_index}-{product_id}.jpg"
        image_path.write_text(image_path.name)
        price = rng.randrange(20, 150)
        product = {
            "item_group_id": product_id,
            "title": "Item",
            "image_link": image_path,
            "price": f"{price} EUR",
            "sale_price": f"{price - 10} EUR" if rng.random() < 0.2 else "",
        }
        variants += [product | {"id": f"{product_id}{size}", "size": size} for size in SIZES]
    stock: list[FeedRow] = [
        {"id": variant["id"], "store_code": code, "quantity": rng.randrange(4)}
        for variant in variants
        for code in store_codes
    ]
    return {"stores": stores, "products": variants, "stock": stock}


def import_retailers(site: Site, directory: Path) -> None:
    feed_path = directory / "feed.csv"
    for retailer_index, retailer_size in enumerate(RETAILER_SIZES):
        for kind, rows in generate_feeds(retailer_index, retailer_size, directory).items():
            with feed_path.open("w", newline="") as file:
                writer = csv.DictWriter(file, list(rows[0]))
                writer.writeheader()
                writer.writerows(rows)
            import_source(site, kind, feed_path, ImportOptions(f"Retailer {retailer_index}"))


def save_synthetic_analyses(site: Site) -> None:
    """Give each image the analysis of one of `DESIGNS`, with noise added to the embedding."""
    analyser = GarmentAnalyser(InferenceRuntime(site.settings.model_cache), DINOV2_MODEL)
    analyses = analyse_designs(analyser, DESIGNS)
    rng = np.random.default_rng(0)
    with site.database.write_transaction(invalidates=CacheScope.ALL) as session:
        for index, entry in enumerate(load_listed_entries(session)):
            analysis = analyses[index % len(analyses)]
            features = analysis.selected_garment.features
            assert features
            assert features.embedding is not None
            embedding = l2_normalize(features.embedding + rng.normal(0, 0.01, features.embedding.shape))
            garment = replace(analysis.selected_garment, features=replace(features, embedding=embedding))
            save_analysis(session, analyser, entry, replace(analysis, garments=[garment], selected_index=0))


def encode_query_photo(design: GarmentDesign) -> bytes:
    buffer = io.BytesIO()
    render_query_photo(design).save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


def report_page_weight(client: FlaskClient, label: str) -> None:
    # The page preloads every module that it imports, so its markup lists everything that a browser fetches.
    elements = BeautifulSoup(client.get("/").text, "html.parser").select("link, script, img[src], use")
    paths = {"/", *(str(element.get("href") or element["src"]).split("#")[0] for element in elements)}
    compressed_kb = sum(len(client.get(path, headers=BROWSER_HEADERS).data) for path in paths) / 1000
    uncompressed_kb = sum(len(client.get(path).data) for path in paths) / 1000
    print(f"{label}: {compressed_kb:.0f} kB in {len(paths)} requests ({uncompressed_kb:.0f} kB uncompressed)")


def time_search(client: FlaskClient, label: str, form: dict[str, object]) -> None:
    wall_seconds = []
    cpu_seconds = []
    for _ in range(ROUND_COUNT):
        wall_start, cpu_start = time.perf_counter(), time.process_time()
        response = client.post("/api/v1/search", data=form, headers=BROWSER_HEADERS, content_type="multipart/form-data")
        wall_seconds.append(time.perf_counter() - wall_start)
        cpu_seconds.append(time.process_time() - cpu_start)
        assert response.status_code == 200
    timings = (statistics.median(wall_seconds), max(wall_seconds), statistics.median(cpu_seconds))
    timing_columns = "".join(f"{1000 * seconds:>7.1f} ms" for seconds in timings)
    print(f"{label:<20}{timing_columns}{len(response.data) / 1000:>7.1f} kB")


def time_filter_changes(client: FlaskClient) -> None:
    store_count = sum(size.store_count for size in RETAILER_SIZES)
    product_count = sum(size.product_count for size in RETAILER_SIZES)
    stock_row_count = sum(size.store_count * size.product_count * len(SIZES) for size in RETAILER_SIZES)
    print(f"\n{store_count} stores, {product_count:,} products, {stock_row_count:,} stock rows")
    print(f"{'':<20}{'median':>10}{'max':>10}{'CPU':>10}{'response':>10}")
    photo = (io.BytesIO(encode_query_photo(DESIGNS[0])), "photo.jpg")
    token = client.post("/api/v1/search", data={"photo": photo}).get_json()["token"]
    with tune_process_for_serving():
        for label, filters in FILTER_CHANGES.items():
            time_search(client, label, STOREFRONT_FIELDS | filters | {"token": token})


def benchmark_storefront() -> None:
    print()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        site = Site(Settings(home=directory / "home", database_url=None, encoder=DINOV2_MODEL))
        import_retailers(site, directory)
        save_synthetic_analyses(site)
        build_index(site)

        engine = SearchEngine(site)
        client = create_app(site, engine).test_client()
        report_page_weight(client, "Initial page load")
        example_hashes = [site.image_store.add_image(encode_query_photo(design)) for design in DESIGNS[:EXAMPLE_COUNT]]
        demo_app = create_app(site, engine, DemoExamples(example_hashes, EXAMPLE_LOCATIONS))
        report_page_weight(demo_app.test_client(), "With the demo's examples")
        time_filter_changes(client)
