"""The form fields that give a shopper's position. They are sent in a POST body, which no access log records."""

from typing import Any

from pydantic import BaseModel, Field, model_validator

from search.geo.position import Position
from search.geo.towns import find_town
from webapp.context import get_context, get_database
from webapp.services.errors import InvalidRequestError


class LocatedRequest(BaseModel):
    latitude: float | None = Field(None, alias="lat", description="Latitude in degrees.")
    longitude: float | None = Field(None, alias="lon", description="Longitude in degrees.")
    town: str | None = Field(None, description="Instead of `lat` and `lon`: a town, such as `Espoo` or `Paris, Texas`.")

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_fields(cls, form: dict[str, Any]) -> dict[str, Any]:
        """Treat an empty field as absent, because an HTML form submits the fields that were left empty too."""
        fields = {name: value for name, value in form.items() if value not in ("", None)}
        cls.check_raw_fields(fields)
        return fields

    @classmethod
    def check_raw_fields(cls, fields: dict[str, Any]) -> None:
        """Reject, with a specific message, input for which type validation would give an obscure one."""

    def resolve_position(self) -> Position | None:
        if (self.latitude is None) != (self.longitude is None):
            raise InvalidRequestError("Give both `lat` and `lon`, or neither.")
        if self.latitude is None or self.longitude is None:
            return find_town(get_database(), get_context().gazetteer, self.town) if self.town else None
        if self.town:
            raise InvalidRequestError("Give `lat` and `lon`, or `town`, but not both.")
        return Position(self.latitude, self.longitude)
