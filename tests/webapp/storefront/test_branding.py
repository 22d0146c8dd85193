import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from models.errors import NearwearError
from tests.support.images import encode_image, open_image
from tests.support.portal import PortalHarness
from webapp.storefront.branding import DARK_BACKGROUND, LIGHT_BACKGROUND, compute_contrast_ratio, ensure_contrast

WCAG_MIN_CONTRAST_RATIO = 4.5


def create_client(directory, **settings):
    return PortalHarness(directory, **settings).app.test_client()


@given(st.binary(min_size=3, max_size=3), st.sampled_from([LIGHT_BACKGROUND, DARK_BACKGROUND]))
def test_ensure_contrast_meets_wcag_for_any_colour(rgb, background):
    assert compute_contrast_ratio(ensure_contrast(rgb.hex(), background), background) >= WCAG_MIN_CONTRAST_RATIO


def test_ensure_contrast_keeps_colour_with_sufficient_contrast():
    assert ensure_contrast("#7A1F5C", LIGHT_BACKGROUND) == "#7a1f5c"


def test_contrast_ratio_of_black_and_white_is_21():
    assert compute_contrast_ratio("#000000", "#ffffff") == pytest.approx(21)


def test_storefront_and_portal_use_configured_name_logo_and_colour(harness):
    logo_path = harness.write_file("logo.png", encode_image(Image.new("RGBA", (2000, 1000), "gold"), "PNG"))
    client = create_client(harness.directory, name="Shop <Ely>", colour="7a1f5c", logo=logo_path)
    for path in ("/", "/login"):
        html = client.get(path).text
        assert "Shop &lt;Ely&gt;" in html
        assert "/theme.css" in html
        assert "Nearwear" not in html
    assert open_image(client.get("/logo").data).size == (192, 96)
    assert "light-dark(#7a1f5c, " in client.get("/theme.css").text


def test_default_logo_uses_brand_colour(tmp_path):
    assert 'fill="#7a1f5c"' in create_client(tmp_path, colour="#7a1f5c").get("/logo").text


def test_unreadable_logo_fails_at_start_up(harness):
    with pytest.raises(NearwearError, match="NEARWEAR_LOGO"):
        create_client(harness.directory, logo=harness.write_file("logo.png", "not an image"))
