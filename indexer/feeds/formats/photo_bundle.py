"""A directory of photos, or a zip archive of photos with an optional products sheet, as a product feed."""

import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from indexer.feeds.errors import FeedError
from indexer.feeds.fields.category import build_directory_category
from indexer.feeds.fields.images import IMAGE_SUFFIX_REGEX
from indexer.feeds.limits import MAX_KEY_LENGTH
from indexer.feeds.readers.bundle import BundleFile, list_member_paths, read_bundle
from indexer.feeds.readers.container import WORKBOOK_MEMBERS
from indexer.feeds.types import Feed, ProductRow, RowIssue
from models.atomic_write import translate_disk_full_errors
from models.decoding import check_image_header
from models.errors import ImageError

SHEET_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".xml", ".gz"}
TEXT_SAMPLE_BYTES = 1024
INVALID_PATH_CHARACTER_REGEX = re.compile(r"[\x00-\x1f\ud800-\udfff]")
"""A control character, or a surrogate that stands for an undecodable byte."""

SheetReader = Callable[[Path, str], Feed[ProductRow]]
"""Parses the products file at a path. The second argument is its name in messages."""


def is_photo_bundle(path: Path) -> bool:
    """Return whether `path` is a directory, or a zip archive that has photos and isn't a workbook."""
    if path.is_dir():
        return True
    member_paths = list_member_paths(path)
    is_workbook = not WORKBOOK_MEMBERS.isdisjoint(map(str, member_paths))
    return not is_workbook and any(IMAGE_SUFFIX_REGEX.fullmatch(member_path.suffix) for member_path in member_paths)


def read_photo_bundle(path: Path, name: str, read_sheet: SheetReader) -> Feed[ProductRow]:
    """Return a feed with the photos as `image_files`. Without a sheet, it has no records and no `header_mapping`."""
    photos, other_files = partition_photos(path, name)
    sheet = None if path.is_dir() else _find_sheet(other_files, name)
    feed = _read_sheet_file(sheet, read_sheet) if sheet else Feed(name)
    feed.notes += [
        RowIssue(_escape_path(file.source), "Left out, since it isn't a picture.")
        for file in other_files
        if file is not sheet
    ]
    image_files = {}
    for photo in photos:
        if INVALID_PATH_CHARACTER_REGEX.search(photo.source) or len(photo.source) > MAX_KEY_LENGTH:
            reason = f"Its path contains unreadable characters, or more than {MAX_KEY_LENGTH}. Rename it."
            feed.rejected.append(RowIssue(_escape_path(photo.source), reason))
            feed.keys.add((PurePath(photo.source).stem,))  # A full import keeps a rejected record.
        else:
            image_files[photo.source] = photo.read_image
    feed.image_files = image_files
    feed.image_directory = path.absolute() if path.is_dir() else None
    return feed


def partition_photos(path: Path, name: str) -> tuple[list[BundleFile], list[BundleFile]]:
    """Return the photos and the other files of a directory or an archive. Raise `FeedError` if it has no photos."""
    photos: list[BundleFile] = []
    other_files: list[BundleFile] = []
    for file in read_bundle(path, name).values():
        (photos if _is_photo(file) else other_files).append(file)
    if not photos:
        raise FeedError(f"{name} contains no photos. Name a directory of JPEG, PNG, WebP or HEIC files.")
    return photos, other_files


def add_photo_products(feed: Feed[ProductRow], sources: Iterable[str]) -> None:
    """Add one product to `feed` for each photo. Its stem is the external id, and its subdirectories the category."""
    sources_by_id: dict[str, str] = {}
    for source in sources:
        external_id = PurePath(source).stem
        feed.keys.add((external_id,))
        if sources_by_id.setdefault(external_id, source) != source:
            reason = f"{sources_by_id[external_id]} already has the id {external_id}. Rename one of the files."
            feed.rejected.append(RowIssue(source, reason))
        else:
            directory_names = PurePath(source).parent.relative_to(feed.image_directory or "").parts
            category = build_directory_category(directory_names)
            feed.records.append((source, ProductRow(external_id, source, category=category)))


def _is_photo(file: BundleFile) -> bool:
    """Decide by the suffix if there is one, so that a corrupt image is reported, and otherwise by the content."""
    if suffix := PurePath(file.source).suffix:
        return bool(IMAGE_SUFFIX_REGEX.fullmatch(suffix))
    try:
        check_image_header(file.read_image())
    except ImageError:
        return False
    return True


def _find_sheet(files: Sequence[BundleFile], name: str) -> BundleFile | None:
    sheets = list(filter(_is_sheet, files))
    if len(sheets) > 1:
        raise FeedError(f"{name} contains both {sheets[0].source} and {sheets[1].source}. Keep one products file.")
    return sheets[0] if sheets else None


def _is_sheet(file: BundleFile) -> bool:
    """A `.txt` file is a sheet if it has tabs, which distinguishes a spreadsheet's export from a read-me."""
    suffix = PurePath(file.source).suffix.lower()
    if suffix != ".txt":
        return suffix in SHEET_SUFFIXES
    with file.open_stream() as stream:
        return b"\t" in stream.read(TEXT_SAMPLE_BYTES)


def _read_sheet_file(sheet: BundleFile, read_sheet: SheetReader) -> Feed[ProductRow]:
    with TemporaryDirectory() as temporary_directory:
        sheet_path = Path(temporary_directory, "sheet")
        with translate_disk_full_errors(), sheet.open_stream() as stream, sheet_path.open("wb") as output_file:
            shutil.copyfileobj(stream, output_file)
        return read_sheet(sheet_path, _escape_path(sheet.source))


def _escape_path(source: str) -> str:
    return ascii(source) if INVALID_PATH_CHARACTER_REGEX.search(source) else source
