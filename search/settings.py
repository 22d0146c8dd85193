"""Operator configuration, read from `NEARWEAR_*` environment variables."""

import logging
import os
from difflib import get_close_matches
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, FilePath, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from models.errors import NearwearError
from models.inference.checkpoints import SIGLIP_MODEL
from models.inference.device import Device
from search.geo.geocoder import create_geocoder
from search.geo.units import Units

logger = logging.getLogger(__name__)

ENVIRONMENT_PREFIX = "NEARWEAR_"
MIN_NAME_SIMILARITY = 0.8
NETWORKS_BY_ALIAS = {"localhost": ("127.0.0.1", "::1"), "*": ("0.0.0.0/0", "::/0")}

IpNetwork = IPv4Network | IPv6Network


def _expand_path(path: Path) -> Path:
    return path.expanduser().absolute()


def _split_list(value: object) -> object:
    """Split a string on commas and whitespace. Values of other types pass through."""
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _parse_networks(value: object) -> object:
    """Parse a list of addresses, networks and aliases. A host name is invalid, because its address may change."""
    if not isinstance(value, str):
        return value
    names = value.lower().replace(",", " ").split()
    return [ip_network(text) for name in names for text in NETWORKS_BY_ALIAS.get(name, (name.strip("[]"),))]


AbsolutePath = Annotated[Path, AfterValidator(_expand_path)]
HttpOrigin = Annotated[str, Field(pattern=r"^https?://[^/@\s]+/?$")]
HttpOrigins = Annotated[tuple[HttpOrigin, ...], NoDecode, BeforeValidator(_split_list)]
ProxyNetworks = Annotated[tuple[IpNetwork, ...], NoDecode, BeforeValidator(_parse_networks)]
PositiveCount = Annotated[int, Field(ge=1, description="a whole number, at least 1")]


class Settings(BaseSettings):
    """The site's settings. A field's name is its environment variable's, so renaming one breaks deployments.

    Several settings can contain a password or an API key, so no error message quotes the value of any. Instead, the
    `description` of each field that can be invalid completes the sentence "NEARWEAR_NAME must be ...".
    """

    model_config = SettingsConfigDict(
        env_prefix=ENVIRONMENT_PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    # Storage and models
    home: AbsolutePath = platformdirs.user_data_path("nearwear", appauthor=False)
    database_url: str | None = Field(default=None, repr=False)
    model_cache: AbsolutePath = platformdirs.user_cache_path("nearwear", appauthor=False)
    encoder: str = SIGLIP_MODEL
    """The default applies to a new site only, so call `get_site_encoder` instead of reading this."""
    device: Device = Field(default="auto", description="auto, cpu or cuda")
    cpus: int | None = Field(default=None, ge=1, le=4096, description="a whole number from 1 to 4,096")
    """Only validated here: `models.cpus` reads the variable itself, before any library starts its threads."""

    # Storefront
    currency: str | None = Field(
        default=None, pattern="^[A-Z]{3}$", description="an ISO currency code in capitals, such as EUR"
    )
    name: str = Field(default="Nearwear", max_length=60, description="at most 60 characters long")
    logo: FilePath | None = Field(default=None, description="the path of an existing image file")
    colour: str | None = Field(
        default=None, pattern="^#?[0-9a-fA-F]{6}$", description="six hexadecimal digits, such as #1a5c4a"
    )
    units: Units | Literal["auto"] = Field(default="auto", description="auto, km or miles")
    stale_days: float = Field(default=7, gt=0, le=36_500, description="a number of days above 0 and up to 36,500")

    # Network and load limits
    private_origins: HttpOrigins = Field(
        default=(), description="a list of origins without a path or a password, such as http://pim.internal:8080"
    )
    trusted_proxy: ProxyNetworks = Field(
        default=(), description="localhost, or a list of IP addresses and networks, such as 10.0.0.5,172.18.0.0/16"
    )
    max_waiting: PositiveCount = 48
    searches_per_minute: PositiveCount = 12_000
    metrics_token: SecretStr | None = Field(default=None, min_length=16, description="at least 16 characters long")

    # External services
    geocoder: str | None = None
    geocoder_options: dict[str, Any] = Field(default_factory=dict, repr=False, description="a JSON object")
    geocoder_delay_s: float = Field(default=1.1, ge=0, le=3600, description="a number of seconds from 0 to 3,600")
    tile_url: str = Field(
        default="https://tile.openstreetmap.org/{z}/{x}/{y}.png",
        pattern=r"^(https?:/)?/[^\s;,]+$",
        description="an http(s) URL or an absolute path, without spaces, commas or semicolons",
    )
    tile_credit: str = '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors'
    demo_photos_url: str = (
        "https://raw.githubusercontent.com/alexeygrigorev/clothing-dataset/7ed86a9cc56763b6acb35e41cb35184e43a5d218"
    )

    @classmethod
    def from_environment(cls) -> Self:
        """Read the environment, raising a `NearwearError` that names the first invalid variable."""
        cls._warn_of_misspelt_variables()
        try:
            settings = cls()
        except SettingsError as error:  # Raised for malformed JSON, and only this setting is parsed as JSON.
            raise cls._create_error("geocoder_options") from error
        except ValidationError as error:
            raise cls._create_error(str(error.errors()[0]["loc"][0])) from None
        if settings.geocoder:
            create_geocoder(settings.geocoder, settings.geocoder_options)  # Raises if either setting is invalid.
        return settings

    @classmethod
    def _create_error(cls, field_name: str) -> NearwearError:
        expected_value = cls.model_fields[field_name].description
        return NearwearError(
            f"{ENVIRONMENT_PREFIX}{field_name.upper()} must be {expected_value}.", code="invalid_setting"
        )

    @classmethod
    def _warn_of_misspelt_variables(cls) -> None:
        """Other unknown names pass silently, because Kubernetes sets several for a service that is named nearwear."""
        known_names = [field_name.upper() for field_name in cls.model_fields]
        for variable in os.environ:
            name = variable.removeprefix(ENVIRONMENT_PREFIX)
            if name != variable and name.upper() not in known_names:
                for match in get_close_matches(name.upper(), known_names, n=1, cutoff=MIN_NAME_SIMILARITY):
                    logger.warning("%s is not a setting. Did you mean %s%s?", variable, ENVIRONMENT_PREFIX, match)
