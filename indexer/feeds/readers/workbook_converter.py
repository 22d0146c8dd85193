"""A subprocess that reads a workbook from stdin and writes a JSON object of sheet name to CSV text to stdout.

It runs separately under a memory limit, because a tiny workbook with one distant cell allocates gigabytes.
"""

import csv
import io
import json
import sys
from contextlib import suppress

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

MAX_MEMORY_BYTES = 2 * 2**30
MAX_SHEET_CELLS = 30_000_000


def main() -> None:
    _limit_memory()
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    sheet_names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    json.dump({name: _convert_to_csv(workbook.get_sheet_by_name(name)) for name in sheet_names}, sys.stdout)


def _limit_memory() -> None:
    with suppress(ImportError, ValueError):  # Not every platform supports these limits.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _convert_to_csv(sheet: CalamineSheet) -> str:
    cell_count = sheet.total_height * sheet.width
    if cell_count > MAX_SHEET_CELLS:
        sys.exit(f"The sheet spans {cell_count:,} cells; the limit is {MAX_SHEET_CELLS:,}.")
    buffer = io.StringIO()
    if sheet.height:
        csv.writer(buffer).writerows(map(_format_cell, row) for row in sheet.iter_rows(preserve_errors=True))
    return buffer.getvalue()


def _format_cell(cell: object) -> str:
    """Format a cell as a spreadsheet displays it: numbers to 15 significant digits, errors like `#DIV/0!`."""
    if isinstance(cell, CellError):
        return cell.value
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip()


if __name__ == "__main__":
    main()
