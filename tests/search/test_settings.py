import pytest

from models.errors import NearwearError
from search.settings import Settings


@pytest.mark.parametrize(
    ("name", "value", "expected_text"),
    [
        ("CPUS", "1.5", "whole number"),
        ("DEVICE", "gpu", "auto, cpu or cuda"),
        ("CURRENCY", "euro", "such as EUR"),
        ("NAME", "n" * 61, "60 characters"),
        ("LOGO", "missing.png", "existing image file"),
        ("COLOUR", "red", "hexadecimal"),
        ("UNITS", "metric", "auto, km or miles"),
        ("STALE_DAYS", "nan", "number of days"),
        ("PRIVATE_ORIGINS", "pim.internal", "such as http://"),
        ("TRUSTED_PROXY", "caddy", "IP addresses"),
        ("TRUSTED_PROXY", "127.0.0.1:8080", "IP addresses"),
        ("MAX_WAITING", "0", "at least 1"),
        ("SEARCHES_PER_MINUTE", "lots", "whole number"),
        ("METRICS_TOKEN", "short", "16 characters"),
        ("GEOCODER", "nominatm", "nominatim"),
        ("GEOCODER_OPTIONS", "[]", "JSON object"),
        ("GEOCODER_DELAY_S", "-1", "seconds"),
        ("TILE_URL", "tiles.example/{z}", "URL"),
    ],
)
def test_invalid_setting_is_rejected_with_the_expected_form(monkeypatch, name, value, expected_text):
    monkeypatch.setenv(f"NEARWEAR_{name}", value)
    with pytest.raises(NearwearError, match=f"^NEARWEAR_{name} must be .*{expected_text}"):
        Settings.from_environment()


def test_geocoder_without_its_key_is_rejected(monkeypatch):
    monkeypatch.setenv("NEARWEAR_GEOCODER", "opencage")
    with pytest.raises(NearwearError, match="NEARWEAR_GEOCODER_OPTIONS"):
        Settings.from_environment()


def test_only_near_misses_of_a_setting_name_are_reported(monkeypatch, caplog):
    monkeypatch.setenv("NEARWEAR_COLOR", "#112233")
    monkeypatch.setenv("NEARWEAR_SERVICE_HOST", "10.0.0.1")
    Settings.from_environment()
    assert caplog.messages == ["NEARWEAR_COLOR is not a setting. Did you mean NEARWEAR_COLOUR?"]
