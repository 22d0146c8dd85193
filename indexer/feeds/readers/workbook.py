"""Reader for Excel and OpenDocument workbooks."""

import csv
import io
import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from itertools import islice

from indexer.feeds.errors import FeedError
from indexer.feeds.formula_escaping import unescape_formulas
from indexer.feeds.readers import workbook_converter
from indexer.feeds.readers.raw_table import HEADER_SEARCH_ROWS, RawRow, RawTable

CONVERSION_TIMEOUT_SECONDS = 300


def read_workbook(data: bytes, name: str) -> list[RawTable]:
    """Return one table per visible sheet."""
    command = [sys.executable, "-P", "-m", workbook_converter.__name__]
    try:
        process = subprocess.run(
            command, input=data, capture_output=True, timeout=CONVERSION_TIMEOUT_SECONDS, check=True
        )
    except subprocess.SubprocessError as error:
        cell_limit = f"{workbook_converter.MAX_SHEET_CELLS // 10**6} million cells"
        raise FeedError(
            f"The workbook {name} is damaged, has a password, or spans more than {cell_limit}. Save it as CSV."
        ) from error
    return [
        RawTable(
            header_candidates=list(islice(_iter_rows(csv_text), HEADER_SEARCH_ROWS)),
            iter_rows=partial(_iter_rows, csv_text),
            row_label="row",
            sheet_name=sheet_name,
            estimated_row_count=csv_text.count("\n"),
        )
        for sheet_name, csv_text in json.loads(process.stdout).items()
    ]


def _iter_rows(csv_text: str) -> Iterator[RawRow]:
    file = io.StringIO(unescape_formulas(csv_text).replace("\0", ""), newline="")
    return enumerate(csv.reader(file), start=1)
