"""Cached, rate-limited geocoding of store addresses. Shoppers' positions are never sent to the provider."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from filelock import FileLock

from models.errors import NearwearError
from search.catalogue.database import CacheScope
from search.catalogue.portal_tables import GeocodingResult
from search.catalogue.tables import get_utc_now
from search.geo.geocoder import GeocoderUnavailableError, create_geocoder
from search.geo.position import Position
from search.paths import SitePaths
from search.settings import Settings
from search.site import Site

NEGATIVE_CACHE_TTL = timedelta(days=30)


class AddressNotFoundError(NearwearError):
    """The address has no known position, or the site has no geocoder."""

    code = "address_not_found"


def geocode_address(site: Site, address: str) -> Position:
    """Return the position of `address` from the cache or the operator's provider.

    A provider outage raises `NotReadyError` and isn't cached, so it is never mistaken for an unknown address.
    """
    settings = site.settings
    if not settings.geocoder:
        raise AddressNotFoundError("This site doesn't look addresses up.")
    cache_key = _compute_cache_key(settings, address)
    with site.database.read_transaction() as session:
        result = session.get(GeocodingResult, cache_key)
    if result is None or _is_expired(result):
        geocoder = create_geocoder(settings.geocoder, settings.geocoder_options)
        with _enforce_rate_limit(site.paths, settings.geocoder_delay_s):
            latitude, longitude = _query_provider(geocoder, address)
            with site.database.write_transaction(invalidates=CacheScope.NONE) as session:
                result = session.merge(
                    GeocodingResult(key=cache_key, latitude=latitude, longitude=longitude, requested_at=get_utc_now())
                )
    if result.latitude is None or result.longitude is None:
        raise AddressNotFoundError("The address wasn't found.")
    return Position(result.latitude, result.longitude)


def _compute_cache_key(settings: Settings, address: str) -> str:
    provider = f"{settings.geocoder} {settings.geocoder_options.get('domain', '')}"
    return hashlib.sha256(f"{provider} {address.casefold()}".encode()).hexdigest()


def _is_expired(result: GeocodingResult) -> bool:
    """Return whether a cached miss should be retried. Cached positions never expire."""
    return result.latitude is None and get_utc_now() - result.requested_at > NEGATIVE_CACHE_TTL


@contextmanager
def _enforce_rate_limit(paths: SitePaths, delay_seconds: float) -> Iterator[None]:
    """Serialize requests across processes. A provider's limit is per site, but geopy's rate limiter is per process."""
    # Waiting without the lock first lets other retailers' requests in between the rows of a long import.
    _wait_for_delay(paths.geocoder_timestamp_file, delay_seconds)
    with FileLock(paths.geocoder_lock):
        _wait_for_delay(paths.geocoder_timestamp_file, delay_seconds)
        try:
            yield
        finally:
            paths.geocoder_timestamp_file.touch()


def _wait_for_delay(timestamp_file: Path, delay_seconds: float) -> None:
    """Sleep until `delay_seconds` after the modification time of `timestamp_file`, if it exists."""
    with suppress(FileNotFoundError):
        remaining_seconds = timestamp_file.stat().st_mtime + delay_seconds - time.time()
        time.sleep(min(delay_seconds, max(0, remaining_seconds)))


def _query_provider(geocoder: Any, address: str) -> tuple[float, float] | tuple[None, None]:
    """Return the latitude and the longitude, or two Nones if the provider doesn't know the address."""
    from geopy import exc

    try:
        location = geocoder.geocode(address)
    except exc.GeocoderQueryError:
        # Not cached, because some providers report an invalid API key in the same way.
        raise AddressNotFoundError("The address service rejected the address as an invalid query.") from None
    except (exc.GeopyError, LookupError, TypeError, ValueError, AttributeError) as error:
        # The error's message can contain the request URL, and with it the operator's API key.
        raise GeocoderUnavailableError(
            f"The address service isn't answering ({type(error).__name__}). Try again later."
        ) from None
    return (location.latitude, location.longitude) if location else (None, None)
