"""Creates the client of the operator's geocoding provider."""

from collections.abc import Mapping
from typing import Any

from search.errors import NotReadyError

DEFAULT_PROVIDER_OPTIONS = {"user_agent": "Nearwear/0.1 (store addresses)", "timeout": 10}


class GeocoderUnavailableError(NotReadyError):
    """The geocoder is misconfigured or doesn't respond."""

    code = "geocoder_unavailable"


def create_geocoder(service_name: str, options: Mapping[str, object]) -> Any:
    """Return geopy's client for `service_name`, without making a request."""
    from geopy import exc, geocoders  # Slow to import, and most sites have no geocoder.

    try:
        return geocoders.get_geocoder_for_service(service_name)(**{**DEFAULT_PROVIDER_OPTIONS, **options})
    except exc.GeocoderNotFound:
        service_names = ", ".join(sorted(geocoders.SERVICE_TO_GEOCODER))
        raise GeocoderUnavailableError(f"NEARWEAR_GEOCODER must be one of {service_names}.") from None
    except (exc.GeopyError, TypeError, ValueError, AttributeError):
        # The error's message can contain an option's value, such as the API key.
        raise GeocoderUnavailableError(
            f"NEARWEAR_GEOCODER_OPTIONS lacks an argument of geopy's {service_name} geocoder, or has an invalid one."
        ) from None
