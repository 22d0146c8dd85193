import pytest
from sqlalchemy import select

from indexer.demo.site import create_demo_site
from indexer.feeds.errors import FeedError
from search.catalogue.tables import Colourway, Product, Store
from tests.support.images import DESIGNS, render_product_image
from tests.support.servers import run_http_server

LABELS_CSV = "image,sender_id,label,kids\n" + "".join(
    f"{name},1,{design.garment_type},False\n" for name, design in DESIGNS.items()
)
UNUSABLE_ROWS = "missing,1,Hat,False\nblurred,1,Skip,False\n../../outside,1,Hat,False\n"


def count_rows(site, table):
    with site.database.read_transaction() as session:
        return len(session.scalars(select(table)).all())


def serve_dataset(request):
    if request.path == "/pinned/images.csv":
        return 200, {}, (LABELS_CSV + UNUSABLE_ROWS).encode()
    name = request.path.removeprefix("/pinned/images/").removesuffix(".jpg")
    return (200, {}, render_product_image(name)) if name in DESIGNS else (404, {}, b"")


def test_synthetic_demo_has_hundreds_of_garments_and_leaves_real_site_untouched(harness):
    settings = harness.site.settings.model_copy(update={"database_url": f"sqlite:///{harness.directory}/real.db"})
    site, examples = create_demo_site(settings)
    assert count_rows(site, Colourway) > 200
    assert count_rows(site, Store) > 5
    assert len(examples.image_hashes) == 6
    assert [path.name for path in settings.home.iterdir()] == ["demo"]
    assert not (harness.directory / "real.db").exists()


def test_download_requests_each_listed_garment_once(harness):
    with run_http_server(serve_dataset) as (url, requested_paths):
        settings = harness.site.settings.model_copy(update={"demo_photos_url": f"{url}/pinned"})
        site, examples = create_demo_site(settings, download=True)
        assert count_rows(site, Product) + len(examples.image_hashes) == len(DESIGNS)
        assert len(requested_paths) == len(DESIGNS) + 2
        requested_paths.clear()
        create_demo_site(settings, download=True)
        assert requested_paths == ["/pinned/images/missing.jpg"]


def test_failed_download_names_status_and_remedy(harness):
    with run_http_server(serve_dataset) as (url, _), pytest.raises(FeedError, match=r"404.*omit --download"):
        create_demo_site(harness.site.settings.model_copy(update={"demo_photos_url": url}), download=True)


def test_photos_are_read_from_plain_directory_or_dataset_layout(harness):
    for name in DESIGNS:
        harness.write_file(f"images/{name}.jpg", render_product_image(name))
    site, _ = create_demo_site(harness.site.settings, harness.directory / "images")
    assert count_rows(site, Product) == 12

    harness.write_file("images.csv", LABELS_CSV)
    site, _ = create_demo_site(harness.site.settings, harness.directory)
    assert count_rows(site, Product) == 6
