"""Photo searches end to end: ranking, the distance penalty, filters, and catalogue changes."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from PIL import Image, ImageOps
from sqlalchemy import insert, update

from indexer.pipeline.build import build_index
from models.analysis import AnalysisInput
from models.arrays import l2_normalize
from models.decoding import decode_image
from models.geometry import FULL_IMAGE_BOX
from models.serialization import serialize_garment
from search.catalogue.database import CacheScope
from search.catalogue.images import compute_image_hash
from search.catalogue.tables import Offer, StoredGarment
from search.query.parameters import SearchQuery
from tests.support.images import (
    DESIGNS,
    encode_image,
    encode_with_orientation,
    open_image,
    render_product_image,
    render_query_photo,
)
from tests.support.site import ORIGIN, get_ids

RED_DRESS_IMAGE = render_product_image("red-dress")
RED_DRESS_PHOTO = render_query_photo("red-dress")


def build_row(external_id, design_name=None, **columns):
    """Return a product feed row whose image is the design `design_name`, or else the design `external_id`."""
    return {"id": external_id, "image": render_product_image(design_name or external_id), **columns}


def get_store_codes(result):
    return [offer.store_code for offer in result.offers]


def create_placeholder_image(external_id):
    return encode_image(Image.frombytes("L", (len(external_id), 1), external_id.encode()), "PNG")


def insert_noisy_features(harness, analyser, image, external_ids):
    """Store the features of `image`, plus noise, for products that have placeholder images.

    Analysing thousands of real images would take minutes.
    """
    (analysis,) = analyser.analyse_images([AnalysisInput(decode_image(image))])
    garment = analysis.selected_garment
    noise = np.random.default_rng(0).normal(0, 0.01, (len(external_ids), len(garment.features.embedding)))
    rows = [
        {
            "image_hash": compute_image_hash(create_placeholder_image(external_id)),
            "data": serialize_garment(replace(garment, features=replace(garment.features, embedding=embedding))),
        }
        for external_id, embedding in zip(external_ids, l2_normalize(garment.features.embedding + noise), strict=True)
    ]
    with harness.site.database.write_transaction(invalidates=CacheScope.ALL) as session:
        session.execute(insert(StoredGarment).values(region=0, analyser_fingerprint=analyser.fingerprint), rows)


@pytest.mark.parametrize("name", DESIGNS)
def test_query_photo_ranks_its_product_first(indexed_harness, name):
    assert indexed_harness.search_photo(render_query_photo(name), position=ORIGIN)[0].external_id == name


@pytest.mark.parametrize("method", ["fused", "words"])
def test_mirrored_cropped_recompressed_image_ranks_its_product_first(indexed_harness, method):
    images = [ImageOps.mirror(ImageOps.crop(open_image(render_product_image(name)), 20)) for name in DESIGNS]
    top_results = [indexed_harness.search_photo(encode_image(image, quality=50), method=method)[0] for image in images]
    assert get_ids(top_results) == list(DESIGNS)


def test_every_exif_orientation_gives_same_top_result_and_box(indexed_harness):
    photos = [encode_with_orientation(RED_DRESS_PHOTO, orientation) for orientation in range(1, 9)]
    responses = [indexed_harness.engine.search_photo("", photo, SearchQuery()) for photo in photos]
    assert {response.results[0].external_id for response in responses} == {"red-dress"}
    assert np.ptp([response.garments[0].box for response in responses], axis=0).max() < 0.02


def test_offers_are_nearest_first_and_within_radius(indexed_harness):
    result = indexed_harness.search_photo(RED_DRESS_PHOTO, position=ORIGIN)[0]
    assert [(offer.store_code, offer.distance_km, offer.availability) for offer in result.offers] == [
        ("centre", 1, "in_stock"),
        ("suburb", 12, "limited_availability"),
    ]
    assert result.score == pytest.approx(result.similarity - 0.03 * (1 - 2 ** (-1 / 5)), abs=2e-4)
    result = indexed_harness.search_photo(RED_DRESS_PHOTO, position=ORIGIN, radius_km=11.99)[0]
    assert get_store_codes(result) == ["centre"]


def test_notes_report_missing_garment_and_empty_radius(indexed_harness):
    blank_photo = encode_image(Image.new("RGB", (99, 99), "grey"))
    query = SearchQuery(position=ORIGIN, radius_km=0.5, box=FULL_IMAGE_BOX)
    response = indexed_harness.engine.search_photo("", blank_photo, query)
    assert response.results == []
    assert "whole box" in response.notes[0]
    assert "within 0.5 km" in response.notes[1]


def test_similarity_outweighs_distance_by_default_and_distance_breaks_ties(harness):
    harness.import_stores(near=0.1, far=20)
    harness.import_products(
        build_row("same-far", "red-dress"),
        build_row("similar", "blue-dress"),
        build_row("tee-far", "green-tee"),
        build_row("tee-near", "green-tee"),
    )
    harness.import_stock(
        ("same-far", "far", 1), ("similar", "near", 1), ("tee-far", "far", 1), ("tee-near", "near", 1), full=True
    )
    build_index(harness.site)
    results = harness.search_photo(RED_DRESS_PHOTO, position=ORIGIN)
    assert get_ids(results) == ["same-far", "similar", "tee-near", "tee-far"]
    assert harness.search_photo(RED_DRESS_PHOTO, position=ORIGIN, distance_weight=1)[0].external_id == "similar"


def test_5000_distant_near_duplicates_do_not_displace_5_less_similar_products_in_range(harness, analyser):
    far_ids = [f"far-{number}" for number in range(5000)]
    near_ids = ["blue-dress", "dotted-dress", "pink-skirt", "beige-coat", "green-tee"]
    harness.import_stores(near=1, far=300)
    harness.import_products(
        *({"id": far_id, "image": create_placeholder_image(far_id)} for far_id in far_ids), *map(build_row, near_ids)
    )
    harness.import_stock(
        *((far_id, "far", 1) for far_id in far_ids), *((near_id, "near", 1) for near_id in near_ids), full=True
    )
    insert_noisy_features(harness, analyser, RED_DRESS_IMAGE, far_ids)
    assert build_index(harness.site).analysed_count == 5

    def search_similarities(**query_fields):
        results = harness.search_photo(RED_DRESS_IMAGE, **query_fields)
        return {result.external_id: result.similarity for result in results}

    assert search_similarities().keys() <= set(far_ids)
    assert search_similarities(position=ORIGIN).keys() == set(near_ids)
    assert search_similarities(position=ORIGIN, radius_km=500, distance_weight=1).keys() > set(near_ids)

    index_file = harness.site.paths.index_file
    previous_size_bytes = index_file.stat().st_size
    harness.import_products(build_row("orange-bag"))
    harness.import_stock(("orange-bag", "near", 1))
    previous_similarities = search_similarities(position=ORIGIN)
    assert build_index(harness.site).analysed_count == 1
    assert index_file.stat().st_size - previous_size_bytes < 4000
    assert harness.search_photo(render_query_photo("orange-bag"), position=ORIGIN)[0].external_id == "orange-bag"
    similarities = search_similarities(position=ORIGIN)
    assert similarities.items() > previous_similarities.items(), "adding one product must not refit the others"


def test_withdrawn_product_is_absent_from_results_in_every_process(harness):
    withdrawn_id = "red-dress"
    kept_ids = ["green-tee", "beige-coat"]
    listed_ids = [*kept_ids, "brown-shoes"]
    harness.import_products(*map(build_row, [withdrawn_id, *kept_ids]))
    build_index(harness.site)
    assert harness.search_photo(RED_DRESS_IMAGE)[0].external_id == withdrawn_id
    harness.import_products(*map(build_row, kept_ids), full=True)
    assert set(get_ids(harness.search_photo(RED_DRESS_IMAGE))) == set(kept_ids)
    harness.import_products(build_row("brown-shoes"))
    build_index(harness.site)
    assert [harness.search_photo(render_product_image(name))[0].external_id for name in listed_ids] == listed_ids

    image_paths = [harness.write_image(render_product_image(name)) for name in (withdrawn_id, *listed_ids)]
    output_lines = harness.run_command("search", "--json", *image_paths).stdout.splitlines()
    rankings = [[result["id"] for result in json.loads(line)["results"]] for line in output_lines]
    assert [set(ranking) for ranking in rankings] == [set(listed_ids)] * 4
    assert [ranking[0] for ranking in rankings[1:]] == listed_ids


def test_product_with_many_sizes_images_and_stores_is_one_result(harness):
    distances_km = {f"store-{distance_km}": distance_km for distance_km in (7, 3, 9, 1, 5, 10, 2, 8, 4, 6)}
    views = [encode_image(open_image(RED_DRESS_IMAGE).rotate(angle, fillcolor="white")) for angle in (2, 4, 6)]
    view_links = ",".join(map(harness.write_image, views))
    sizes = ["XS", "S", "M", "L", "XL", "XXL"]
    dress_rows = [
        build_row(size, "red-dress", item_group_id="dress", size=size, additional_image_link=view_links)
        for size in sizes
    ]
    harness.import_stores(**distances_km)
    harness.import_products(*dress_rows, *(build_row(name) for name in DESIGNS if name != "red-dress"))
    build_index(harness.site)

    results = harness.search_photo(RED_DRESS_PHOTO, position=ORIGIN)
    assert len(results) == len(set(get_ids(results))) == 12
    assert results[0].external_id == "dress"
    assert get_store_codes(results[0]) == sorted(distances_km, key=distances_km.get)
    assert results[0].offers[0].sizes == sizes


@pytest.mark.usefixtures("database_url")
def test_size_colour_and_radius_filters_apply_to_the_same_offer(harness):
    rows = [
        build_row(f"{colour}-{size}", f"{colour}-dress", item_group_id="dress", color=colour, size=size)
        for colour in ("red", "blue")
        for size in "SM"
    ]
    harness.import_stores(near=1, far=9)
    harness.import_products(*rows)
    harness.import_stock(
        ("red-S", "near", 1), ("blue-M", "near", 1), ("red-M", "far", 1), ("red-M", "near", 0), full=True
    )
    build_index(harness.site)
    for filters in ({"size": "M"}, {"size": "m", "colour": "Red"}):
        (result,) = harness.search_photo(RED_DRESS_PHOTO, position=ORIGIN, **filters)
        assert (result.colour, result.colour_confirmed, get_store_codes(result)) == ("red", True, ["far"])
    assert harness.search_photo(RED_DRESS_PHOTO, position=ORIGIN, size="M", colour="red", radius_km=5) == []
    assert harness.search_photo(RED_DRESS_PHOTO, size="XXL") == []


def test_colour_is_unconfirmed_when_colourways_share_the_image(harness):
    rows = [build_row(colour, "red-dress", item_group_id="dress", color=colour) for colour in ("Red", "Blue")]
    harness.import_products(*rows)
    build_index(harness.site)
    (result,) = harness.search_photo(RED_DRESS_PHOTO)
    assert not result.colour_confirmed


def test_product_level_image_matches_sizes_of_every_colourway(harness):
    rows = [{"id": colour, "item_group_id": "dress", "color": colour, "size": colour[0]} for colour in ("Red", "Sky")]
    harness.import_products(build_row("parent", "red-dress", item_group_id="dress"), *rows)
    build_index(harness.site)
    (result,) = harness.search_photo(RED_DRESS_PHOTO, size="S")
    assert (result.colour, result.colour_confirmed) == ("Sky", False)


def test_in_stock_offer_omits_sizes_that_are_only_on_display(harness):
    harness.import_stores(a=1)
    harness.import_products(*(build_row(size, "red-dress", item_group_id="dress", size=size) for size in "SML"))
    stock_csv = "id,store_code,availability\nS,a,in_stock\nM,a,on_display_to_order\nL,a,limited_availability\n"
    harness.import_feed("stock", stock_csv)
    build_index(harness.site)
    offers = [harness.search_photo(RED_DRESS_PHOTO, size=size)[0].offers[0] for size in (" ", "M")]
    assert [(offer.availability, offer.sizes) for offer in offers] == [
        ("in_stock", ["S", "L"]),
        ("on_display_to_order", ["M"]),
    ]


@pytest.mark.usefixtures("database_url")
def test_availability_is_unknown_until_a_row_or_a_full_list_decides(harness):
    harness.import_stores(a=1, b=2)
    sold_out_row = build_row("green-tee", availability="out of stock")
    harness.import_products(build_row("red-dress"), build_row("blue-dress"), sold_out_row)
    harness.import_products(build_row("pink-skirt", price="5.00 GBP"), retailer="Web only")
    build_index(harness.site)

    def search_availability(**query_fields):
        return {
            result.external_id: [(offer.store_code, offer.availability) for offer in result.offers]
            for result in harness.search_photo(RED_DRESS_PHOTO, **query_fields)
        }

    unknown = [("a", "unknown"), ("b", "unknown")]
    assert search_availability(position=ORIGIN) == {"red-dress": unknown, "blue-dress": unknown}
    assert search_availability() == {"red-dress": unknown, "blue-dress": unknown, "pink-skirt": []}
    assert search_availability(in_stock=True) == {}

    harness.import_stock(("red-dress", "b", 4))
    assert search_availability(position=ORIGIN) == {
        "red-dress": [("a", "unknown"), ("b", "in_stock")],
        "blue-dress": unknown,
    }
    assert search_availability(in_stock=True) == {"red-dress": [("b", "in_stock")]}

    harness.import_stock(("green-tee", "a", 5), full=True, confirmed=True)
    assert search_availability(position=ORIGIN) == {
        "red-dress": [("b", "in_stock")],
        "blue-dress": [("b", "unknown")],
        "green-tee": [("a", "in_stock")],
    }

    # Once its only row is stale, the product feed's "out of stock" applies again.
    with harness.site.database.write_transaction(invalidates=CacheScope.ALL) as session:
        session.execute(update(Offer).values(confirmed_at=datetime(2001, 1, 1)))
    assert search_availability().keys() == {"red-dress", "blue-dress", "pink-skirt"}


def test_store_price_overrides_list_price_and_sale_applies_only_within_its_dates(harness):
    def build_sale_row(name, dates):
        return build_row(name, price="50.00 EUR", sale_price="30.00 EUR", sale_price_effective_date=dates)

    harness.import_stores(a=1, b=2)
    harness.import_products(
        build_sale_row("red-dress", "2001-01-01/2999-01-01"), build_sale_row("blue-dress", "2001-01-01/2001-02-01")
    )
    harness.import_feed(
        "stock", "id,store_code,quantity,price\nred-dress,a,1,\nred-dress,b,1,45.50\nblue-dress,a,1,\n", full=True
    )
    build_index(harness.site)
    results = harness.search_photo(RED_DRESS_PHOTO, position=ORIGIN)
    prices = [[(offer.price, offer.currency) for offer in result.offers] for result in results]
    assert prices == [[(30, "EUR"), (45.5, "EUR")], [(50, "EUR")]]


@pytest.mark.usefixtures("database_url")
def test_stock_updates_and_searches_succeed_during_a_concurrent_import(harness):
    harness.import_stores(a=1)
    harness.import_products(build_row("red-dress"))
    build_index(harness.site)
    image_path = harness.write_image(render_product_image("green-tee"))
    feed_rows = "".join(f"{number},Item,{image_path}\n" for number in range(3000))
    feed_path = harness.write_file("large.csv", f"id,title,image_link\n{feed_rows}")

    quantity = 0
    with ThreadPoolExecutor(1) as pool:
        import_future = pool.submit(harness.run_command, "import", "products", feed_path, "--retailer", "Other")
        while not import_future.done():
            quantity = 5 - quantity
            harness.import_stock(("red-dress", "a", quantity))
            expected_ids = ["red-dress"] if quantity else []
            assert get_ids(harness.search_photo(RED_DRESS_IMAGE, position=ORIGIN)) == expected_ids
    assert "3,000 added" in import_future.result().stdout
