"""The files of a directory or a zip archive, behind one interface. No member is ever extracted under its own name."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from indexer.feeds.errors import FeedError
from indexer.feeds.limits import MAX_FEED_BYTES, MEGABYTE
from models.errors import ImageError

MAX_ARCHIVE_FILES = 200_000
METADATA_NAMES = {"__macosx", "thumbs.db", "desktop.ini"}
UTF8_NAME_FLAG = 0x800
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


@dataclass(frozen=True)
class BundleFile:
    source: str
    """The absolute path of a directory's file, or the name of an archive's member."""
    open_stream: Callable[[], AbstractContextManager[IO[bytes]]]

    def read_image(self) -> bytes:
        """Return the content, reading no more than is needed to enforce the size limit of an image."""
        from models.decoding import MAX_FILE_BYTES, check_file_size  # Only product imports load Pillow.

        try:
            with self.open_stream() as stream:
                data = stream.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise ImageError(f"The file can't be read: {error.strerror}.") from error
        check_file_size(len(data))
        return data


def read_bundle(path: Path, name: str) -> dict[PurePosixPath, BundleFile]:
    """Return the files by relative path, sorted, without hidden files and file managers' metadata.

    Messages use `name`. An archive stays open until its files are garbage-collected.
    """
    files = _iter_directory_files(path) if path.is_dir() else _iter_archive_files(path, name)
    return {
        relative_path: file
        for relative_path, file in sorted(files, key=lambda entry: entry[0])
        if not _is_metadata(relative_path)
    }


def list_member_paths(path: Path) -> list[PurePosixPath]:
    """Return the paths that `read_bundle` would find in an archive, or none if `path` is not a readable archive."""
    with suppress(OSError, *ARCHIVE_ERRORS), zipfile.ZipFile(path) as archive:
        member_paths = (_decode_member_path(member) for member in archive.infolist() if not member.is_dir())
        return [member_path for member_path in member_paths if not _is_metadata(member_path)]
    return []


def _is_metadata(relative_path: PurePosixPath) -> bool:
    return any(part.startswith(".") or part.lower() in METADATA_NAMES for part in relative_path.parts)


def _iter_directory_files(directory: Path) -> Iterator[tuple[PurePosixPath, BundleFile]]:
    for path in filter(Path.is_file, directory.rglob("*")):
        relative_path = PurePosixPath(path.relative_to(directory).as_posix())
        yield relative_path, BundleFile(str(path.absolute()), partial(_open_file, path))


def _open_file(path: Path) -> IO[bytes]:
    return path.open("rb")


def _iter_archive_files(path: Path, name: str) -> Iterator[tuple[PurePosixPath, BundleFile]]:
    with _translate_archive_errors(name):
        archive = zipfile.ZipFile(path)
    members = [member for member in archive.infolist() if not member.is_dir()]
    if len(members) > MAX_ARCHIVE_FILES:
        raise FeedError(f"{name} contains more than {MAX_ARCHIVE_FILES:,} files. Split it into several archives.")
    # A member is never decompressed beyond its declared size, so this bounds the data that is read.
    if sum(member.file_size for member in members) > path.stat().st_size + MAX_FEED_BYTES:
        raise FeedError(f"{name} grows by more than {MAX_FEED_BYTES // MEGABYTE} MB when it is unpacked. Split it.")
    for member in members:
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Python decompresses the other methods without a limit.
            raise FeedError(f"{name} uses an unsupported compression method. Use a standard (deflate) zip.")
        member_path = _decode_member_path(member)
        yield member_path, BundleFile(str(member_path), partial(_open_member, archive, member, name))


def _decode_member_path(member: zipfile.ZipInfo) -> PurePosixPath:
    """Return a relative path. macOS writes UTF-8 names without their flag, and some Windows tools write backslashes."""
    member_name = member.filename
    if not member.flag_bits & UTF8_NAME_FLAG:
        with suppress(UnicodeError):
            member_name = member_name.encode("cp437").decode()
    return PurePosixPath(member_name.replace("\\", "/").lstrip("/"))


@contextmanager
def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> Iterator[IO[bytes]]:
    with _translate_archive_errors(name):
        if member.header_offset < 0:
            raise zipfile.BadZipFile("negative header offset")
        with archive.open(member) as stream:
            yield stream


@contextmanager
def _translate_archive_errors(name: str) -> Iterator[None]:
    try:
        yield
    except ARCHIVE_ERRORS as error:
        raise FeedError(f"{name} is a damaged, password-protected or cut-off archive. Nothing was changed.") from error
