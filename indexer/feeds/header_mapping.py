"""The mapping from a format's columns to a file's headers, as the API shows it and a job stores it."""

from pydantic import BaseModel, Field


# The field names are JSON names and stored keys. A class docstring would appear in the OpenAPI document.
class HeaderMapping(BaseModel):
    format: str
    columns: dict[str, str] = Field(description="The file's header for each column of the format, or empty.")
    required: list[list[str]] = Field(description="One column of each list must have a header.")
    expected: list[str] = Field(
        default=[],
        description="Columns that the file seems to have under another header. Give each one, or an empty one.",
    )
    headers: dict[str, list[str]] = Field(
        description="The file's headers, each with sample values from the first rows."
    )
