from search.catalogue.tables import ColourwayImage
from tests.support.images import DESIGNS, render_product_image
from tests.support.jobs import count_images
from tests.support.servers import run_http_server

HTML_PAGE = b"<html>Sorry</html>"


def respond_as_image_host(request):
    has_user_agent = "Nearwear" in request.headers["User-Agent"]
    responses = {
        "/agent-only": (200, {}, render_product_image("red-dress")) if has_user_agent else (403, {}, b""),
        "/moved": (302, {"Location": "/tee"}, b""),
        "/tee": (200, {}, render_product_image("green-tee")),
        "/page": (200, {}, HTML_PAGE),
    }
    return responses.get(request.path, (404, {}, b""))


def test_stored_images_are_unlinked_only_when_feed_clearly_replaces_them(harness, load_column):
    first, second, third, fourth = (harness.write_image(render_product_image(name)) for name in list(DESIGNS)[:4])

    def import_variants(external_ids, **image_cells):
        """Import variants of one colourway, and return its image sources."""
        rows = ({"item_group_id": "G", "id": external_id, **image_cells} for external_id in external_ids)
        harness.import_products(*rows)
        return set(load_column(ColourwayImage.source))

    assert import_variants(["S", "M"], image_link=first, additional_image_link=second) == {first, second}
    assert import_variants(["M"], image_link=third) == {first, second, third}
    assert import_variants(["S", "M"], image_link=fourth) == {second, fourth}
    assert import_variants(["S", "M"], image_link="missing.jpg", additional_image_link="") == {second, fourth}
    assert import_variants(["S", "M"], image=HTML_PAGE) == {second, fourth}
    assert import_variants(["S", "M"], image_link=first, additional_image_link="") == {first}


def test_image_url_is_downloaded_once_or_reported_and_retried(harness):
    with run_http_server(respond_as_image_host) as (url, requested_paths):
        rows = [{"id": name, "image_link": f"{url}/{name}"} for name in ("agent-only", "moved", "gone", "page")]
        summary = harness.import_products(*rows)
        assert summary.counts == {"added": 4}
        assert (f"{url}/gone", "The server answered 404 Not Found.") in summary.notes
        assert "web page" in dict(summary.notes)[f"{url}/page"]
        assert count_images(harness.site) == (2, 2)

        requested_paths.clear()
        harness.import_products(*rows)
        assert sorted(requested_paths) == ["/gone", "/page"]


def test_invalid_image_does_not_replace_stored_image_on_repeated_imports(harness, load_column):
    with run_http_server(respond_as_image_host) as (url, _):
        harness.import_products({"id": "A", "image_link": f"{url}/tee"})
        for _ in range(2):
            summary = harness.import_products({"id": "A", "image_link": f"{url}/page"})
            assert f"{url}/tee" in load_column(ColourwayImage.source)
            assert [issue.location for issue in summary.notes] == [f"{url}/page"]


def test_file_that_does_not_decode_is_reported_and_never_stored(harness):
    contents = [b"password=hunter2", HTML_PAGE, b"\xff\xd8\xff\xe0password", render_product_image("red-dress")[:3000]]
    paths = [harness.write_image(content) for content in contents]
    summary = harness.import_products(*({"id": str(index), "image_link": path} for index, path in enumerate(paths)))
    assert dict(summary.notes).keys() >= set(paths)
    assert count_images(harness.site) == (0, 0)
