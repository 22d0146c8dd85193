"""Reads and validates the files of an export."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import TypeVar

from pydantic import ValidationError

from indexer.feeds.errors import FeedError
from indexer.feeds.formula_escaping import FORMULA_PREFIXES
from indexer.feeds.limits import MAX_ROW_BYTES, MAX_ROWS
from indexer.feeds.readers.bundle import BundleFile, read_bundle
from indexer.imports.export import detection
from indexer.imports.export.records import (
    EventCountRecord,
    ImageRecord,
    OfferRecord,
    PendingOfferRecord,
    Record,
    StoreRecord,
    VariantRecord,
)
from indexer.imports.export.settings import SettingsRecord

RecordT = TypeVar("RecordT", bound=Record)

ESCAPED_FORMULA_PREFIXES = tuple(f"'{prefix}" for prefix in FORMULA_PREFIXES)


class InvalidExportError(FeedError):
    """A file of the export is missing, or isn't as it was exported."""

    code = "invalid_export"

    def __init__(self, location: str, cause: str) -> None:
        super().__init__(
            f"{location}: {cause}. Nothing was changed. Import the export unedited, or its CSV files one by one."
        )


class ExportArchive:
    """The files of an export, by their names in it. Messages use `name`."""

    def __init__(self, path: Path, name: str) -> None:
        self.name = name
        self._files = read_bundle(path, name)
        self._root = detection.find_export_root(self._files) or PurePosixPath()

    def find_file(self, file_name: str) -> BundleFile | None:
        return self._files.get(self._root / file_name)

    def read_settings(self) -> SettingsRecord:
        with self._get_file(detection.ACCOUNT_FILE).open_stream() as stream:
            data = stream.read(MAX_ROW_BYTES)
        try:
            return SettingsRecord.model_validate_json(data)
        except ValidationError as error:
            raise InvalidExportError(detection.ACCOUNT_FILE, _describe_validation_error(error)) from error

    def read_records(self, file_name: str, record_type: type[RecordT]) -> list[RecordT]:
        records = list(islice(self.iter_records(file_name, record_type), MAX_ROWS + 1))
        if len(records) > MAX_ROWS:
            raise InvalidExportError(file_name, f"It has more than {MAX_ROWS:,} rows")
        return records

    def iter_records(self, file_name: str, record_type: type[RecordT]) -> Iterator[RecordT]:
        rows = self._iter_rows(file_name)
        _, header = next(rows, (0, []))
        if not header:
            raise InvalidExportError(file_name, "It is empty")
        for line_number, row in rows:
            if len(row) != len(header):
                cause = f"It has {len(row)} cells, and the header has {len(header)}"
                raise InvalidExportError(f"{file_name}, line {line_number}", cause)
            cells = {
                column: cell[1:] if cell.startswith(ESCAPED_FORMULA_PREFIXES) else cell
                for column, cell in zip(header, row, strict=True)
                if cell
            }
            try:
                yield record_type.model_validate(cells)
            except ValidationError as error:
                cause = _describe_validation_error(error)
                raise InvalidExportError(f"{file_name}, line {line_number}", cause) from error

    def _get_file(self, file_name: str) -> BundleFile:
        if file := self.find_file(file_name):
            return file
        raise InvalidExportError(self.name, f"It is an export without its {file_name}")

    def _iter_rows(self, file_name: str) -> Iterator[tuple[int, list[str]]]:
        """Yield each non-empty row with its line number, reading no more than `MAX_ROW_BYTES` characters for one."""
        row_length = 0

        def iter_lines(text_stream: io.TextIOBase) -> Iterator[str]:
            nonlocal row_length
            while line := text_stream.readline(MAX_ROW_BYTES + 1):
                row_length += len(line)
                if row_length > MAX_ROW_BYTES or "\0" in line:
                    raise csv.Error("a row is too long, or contains a NUL character")
                yield line

        with self._get_file(file_name).open_stream() as stream:
            reader = csv.reader(iter_lines(io.TextIOWrapper(stream, "utf-8-sig", newline="")), strict=True)
            try:
                for row in filter(None, reader):
                    row_length = 0
                    yield reader.line_num, row
            except (csv.Error, UnicodeDecodeError) as error:
                raise InvalidExportError(file_name, f"It isn't CSV in UTF-8 ({error})") from error


@dataclass
class Export:
    """The content of an export. Offers are read as they are iterated, because there may be millions."""

    settings: SettingsRecord
    stores: list[StoreRecord]
    variants: list[VariantRecord]
    offers: Iterator[OfferRecord]
    event_counts: list[EventCountRecord]
    images: list[ImageRecord] = field(default_factory=list)
    pending_offers: list[PendingOfferRecord] = field(default_factory=list)


def read_export(archive: ExportArchive) -> Export:
    """Read the files that every version has exported, and those of the current version if it wrote the archive."""
    closed_stores = archive.read_records(detection.CLOSED_STORES_FILE, StoreRecord)
    withdrawn_variants = archive.read_records(detection.WITHDRAWN_PRODUCTS_FILE, VariantRecord)
    for store in closed_stores:
        store.withdrawn = True
    for variant in withdrawn_variants:
        variant.withdrawn = True
    export = Export(
        archive.read_settings(),
        archive.read_records(detection.STORES_FILE, StoreRecord) + closed_stores,
        archive.read_records(detection.PRODUCTS_FILE, VariantRecord) + withdrawn_variants,
        archive.iter_records(detection.STOCK_FILE, OfferRecord),
        archive.read_records(detection.COUNTS_FILE, EventCountRecord),
    )
    if not export.settings.is_first_format:
        export.images = archive.read_records(detection.IMAGES_FILE, ImageRecord)
        export.pending_offers = archive.read_records(detection.PENDING_STOCK_FILE, PendingOfferRecord)
    return export


def _describe_validation_error(error: ValidationError) -> str:
    details = error.errors()[0]
    field_path = ".".join(map(str, details["loc"]))
    return f"Its {field_path or 'content'} is invalid ({details['msg']})"
