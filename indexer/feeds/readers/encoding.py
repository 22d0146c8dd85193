"""Character decoding of text feeds."""

import codecs
import re
from contextlib import suppress
from typing import NamedTuple

from indexer.feeds.errors import EncodingError, FeedError

ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16-le": "Unicode (UTF-16)",
    "windows-1252": "Western European (Windows-1252)",
    "iso-8859-15": "Western European (ISO 8859-15)",
    "mac-roman": "Western European (Mac)",
    "cp850": "Western European (DOS)",
    "windows-1250": "Central European (Windows-1250)",
    "iso-8859-2": "Central European (ISO 8859-2)",
    "windows-1257": "Baltic (Windows-1257)",
    "windows-1251": "Cyrillic (Windows-1251)",
    "windows-1253": "Greek (Windows-1253)",
    "windows-1254": "Turkish (Windows-1254)",
    "windows-1255": "Hebrew (Windows-1255)",
    "windows-1256": "Arabic (Windows-1256)",
    "windows-1258": "Vietnamese (Windows-1258)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (EUC-KR)",
    "gb18030": "Simplified Chinese (GB 18030)",
    "cp950": "Traditional Chinese (Big5)",
}
"""The label of each encoding that the pages offer, by codec name. Any other character set of Python's is accepted."""
FALLBACK_ENCODING = "windows-1252"
ESCAPE_CODECS = ("idna", "punycode", "raw-unicode-escape", "unicode-escape", "undefined")
"""Python's text codecs that aren't character sets."""
MAX_CONTROL_FRACTION = 0.02
BINARY_SAMPLE_LENGTH = 2**20
CONTROL_CHARACTER_REGEX = re.compile(r"[\x01-\x08\x0e-\x1f]")
NUL_IN_FIRST_LINE_REGEX = re.compile(r"[^\r\n\0<]*+\0")
"""An XML feed may be one line, so the search ends at a tag."""


class DecodedText(NamedTuple):
    text: str
    encoding: str


def check_encoding(encoding: str) -> None:
    with suppress(LookupError, ValueError):
        if codecs.lookup(encoding).name not in ESCAPE_CODECS:
            "a".encode(encoding)  # Raises for a codec that isn't for text, such as "zlib".
            return
    raise FeedError(f"The encoding {encoding!r} is unknown. Use a name such as utf-8 or windows-1250.")


def decode_text(data: bytes, name: str, encoding: str | None = None) -> DecodedText:
    """Decode a text file, and reject binary data. Messages use `name`.

    A byte order mark or valid UTF-8 outranks `encoding`, so that a scheduled feed survives a move to Unicode. Without
    `encoding`, other data is assumed to be Windows-1252: statistical detection misreads short files.
    """
    if encoding:
        check_encoding(encoding)
    decoded = _decode_unicode(data, encoding)
    if not decoded and encoding:
        decoded = _decode_chosen_encoding(data, name, encoding)
    decoded = decoded or _decode_damaged_utf8(data) or _decode_legacy_encoding(data)
    if _is_binary(decoded.text):
        raise FeedError(f"{name} is not a table or a feed. Save it as CSV in UTF-8.")
    return decoded


def _decode_unicode(data: bytes, chosen_encoding: str | None) -> DecodedText | None:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return DecodedText(data.decode("utf-32", "replace"), "utf-32")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return DecodedText(data.decode("utf-16", "replace"), "utf-16")
    if data.startswith(codecs.BOM_UTF8):
        return DecodedText(data.decode("utf-8-sig", "replace"), "utf-8")
    # ASCII in UTF-16 is also valid UTF-8, with a NUL beside each letter.
    if not (chosen_encoding and b"\0" in data[:2]):
        with suppress(UnicodeDecodeError):
            return DecodedText(data.decode(), "utf-8")
    return None


def _decode_chosen_encoding(data: bytes, name: str, encoding: str) -> DecodedText:
    try:
        return DecodedText(data.decode(encoding), encoding)
    except UnicodeDecodeError as error:
        line_number = data.count(b"\n", 0, error.start) + 1
        message = f"{name}, line {line_number}: the text isn't {encoding}. Choose another encoding."
        raise EncodingError(message) from error


def _decode_damaged_utf8(data: bytes) -> DecodedText | None:
    """Decode UTF-8 with replacement if most non-ASCII characters are valid, else return None.

    One truncated or pasted character must not switch the whole file to a legacy encoding.
    """
    text = data.decode(errors="replace")
    invalid_count = text.count("\ufffd")
    valid_non_ascii_count = len(text) - len(data.decode("ascii", "ignore")) - invalid_count
    return DecodedText(text, "utf-8") if valid_non_ascii_count > invalid_count else None


def _decode_legacy_encoding(data: bytes) -> DecodedText:
    """Decode with the encoding that an XML declaration names if it fits, or else with `FALLBACK_ENCODING`."""
    from bs4.dammit import EncodingDetector

    if declared_encoding := EncodingDetector.find_declared_encoding(data):
        with suppress(FeedError, UnicodeDecodeError):
            check_encoding(declared_encoding)
            return DecodedText(data.decode(declared_encoding), declared_encoding)
    return DecodedText(data.decode(FALLBACK_ENCODING, "replace"), FALLBACK_ENCODING)


def _is_binary(text: str) -> bool:
    """Tell binary data from a table with a stray NUL, which costs only its row."""
    if "\0" not in text:
        return False
    sample = text[:BINARY_SAMPLE_LENGTH]
    control_count = len(CONTROL_CHARACTER_REGEX.findall(sample))
    return bool(NUL_IN_FIRST_LINE_REGEX.match(sample)) or control_count > MAX_CONTROL_FRACTION * len(sample)
