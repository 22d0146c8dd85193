"""The base class of all response schemas. Apart from `schemas`, so that importing it loads no NumPy."""

from pydantic import BaseModel, ConfigDict


class ResponseSchema(BaseModel):
    """Data that is rendered in a template, returned as JSON or stored. A field's alias is its JSON name."""

    model_config = ConfigDict(validate_by_name=True, validate_by_alias=True, serialize_by_alias=True)
