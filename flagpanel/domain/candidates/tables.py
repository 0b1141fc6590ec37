"""From a file or pasted text to numbered rows of cells."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO, StringIO
from itertools import islice
from typing import NamedTuple
from zipfile import ZipFile

from grading.errors import Refused
from grading.text import decode, listed

MOST_BYTES = 5 * 1024 * 1024
MOST_UNPACKED_BYTES = 30 * 1024 * 1024
MOST_ROWS = 5_000  # of people
MOST_OTHER_ROWS = 200  # titles and headings
MOST_COLUMNS = 200
LAST_ROW = 1_048_576  # of a spreadsheet; a forged row number must not keep us counting blanks

SEPARATORS = "\t;|,"  # a tie goes to the earlier, as commas also turn up inside names
SAVE_AS = "Save it as .xlsx or CSV, or paste the rows."
INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\0-\b\x0e-\x1b\x7f\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
FILLER = re.compile(r"[-=:]*|```\w*|sep=.?")  # blank, a ruled line, a code fence or Excel's hint
# As a mail program copies its recipients: `Lovelace, Ada <ada@example.com>; Grace <…>`.
ADDRESS_LIST = re.compile(r"(?:[^<>\t|;]*+<[^<>]*+>[,; ]*+)++")
AFTER_ADDRESS = re.compile(r"(?<=>)[,; ]*+(?=.)")
TOO_MANY = f"The list has more than {MOST_ROWS:,} rows of people, which is the limit. Send it in parts."


class Row(NamedTuple):
    number: int
    cells: list[str]
    swallowed: int = 0  # the lines below that a stray quotation mark pulled into one of its cells

    @property
    def has_address(self) -> bool:
        return any("@" in cell for cell in self.cells)

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def text(self) -> str:
        return ", ".join(self.filled)


def rows_of_file(data: bytes) -> list[Row]:
    if data.startswith(b"PK\x03\x04"):
        return _rows_of_workbook(data)
    text = decode(data)
    if text is None or "\0" in text or text.startswith("%PDF"):
        raise Refused(f"This file is neither CSV nor .xlsx, or it has a password. {SAVE_AS}")
    return rows_of_text(text)


def rows_of_text(text: str) -> list[Row]:
    lines = StringIO(INVISIBLE.sub("", text), newline=None).readlines()
    sample = list(islice(filter(str.strip, lines), MOST_ROWS))
    has_headings = any("mail" in line.lower() and not {"@", "<"} & set(line) for line in sample)
    tabular = [line for line in sample if not _is_address_list(line, has_headings)]
    separator = max(SEPARATORS, key=lambda each: _lines_split_by(each, tabular))
    entries = (entry for line in lines for entry in _entries(line, has_headings))
    try:
        table = csv.reader(entries, delimiter=separator, skipinitialspace=True)
        return _limited(map(_split_again, table), separator)
    except csv.Error as error:
        raise Refused("A cell is far too long. Look for a quotation mark that is never closed.") from error


def _is_address_list(line: str, has_headings: bool) -> bool:
    """Below headings, a comma with no space after it parts two columns and not two halves of a name."""
    return bool(ADDRESS_LIST.fullmatch(line.strip())) and not (has_headings and re.search(r",\S", line))


def _entries(line: str, has_headings: bool) -> list[str]:
    """The line as it is or, for a mail program's recipients, one quoted cell for each."""
    if "<" not in line or not _is_address_list(line, has_headings):
        return [line]
    entries = AFTER_ADDRESS.split(line.strip().rstrip(",; "))
    return ['"' + entry.replace('"', '""') + '"\n' for entry in entries]


def _split_again(cells: list[str]) -> list[str]:
    """Two lists that were pasted together may each have a separator of their own."""
    if len(cells) != 1 or {"<", "\n"} & set(cells[0]) or not re.search("@|mail", cells[0], re.IGNORECASE):
        return cells
    separator = max(SEPARATORS, key=lambda each: _lines_split_by(each, cells))
    return next(csv.reader(cells, delimiter=separator, skipinitialspace=True))


def _lines_split_by(separator: str, lines: list[str]) -> int:
    return sum(separator in "".join(line.split('"')[::2]) for line in lines)


def _rows_of_workbook(data: bytes) -> list[Row]:
    try:
        sheets = {title: rows for title, rows in _sheets(data) if rows}
    except Refused:
        raise
    except Exception as error:  # a damaged workbook raises whatever its zip or its XML happens to
        raise Refused(f"This file cannot be read as .xlsx. {SAVE_AS}") from error
    addressed = {title: rows for title, rows in sheets.items() if any(row.has_address for row in rows)}
    if len(addressed) > 1:
        raise Refused(
            f"The sheets {listed([f'“{title}”' for title in addressed])} each hold email addresses. "
            "Paste the rows that you mean, or save that sheet as CSV."
        )
    return next(iter((addressed or sheets).values()), [])


def _sheets(data: bytes) -> Iterator[tuple[str, list[Row]]]:
    from openpyxl import load_workbook  # slow to import, and seldom needed

    if sum(entry.file_size for entry in ZipFile(BytesIO(data)).infolist()) > MOST_UNPACKED_BYTES:
        raise Refused("This workbook holds far more than a list of candidates. Paste the rows instead.")
    for sheet in load_workbook(BytesIO(data), read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some programs record them wrongly
            yield sheet.title, _limited(sheet.iter_rows(values_only=True))


def _limited(table: Iterable[Sequence[object]], separator: str = "") -> list[Row]:
    rows: list[Row] = []
    for number, values in enumerate(islice(table, LAST_ROW), 1):
        cells = [_tidy(value) for value in values[:MOST_COLUMNS]]
        if not FILLER.fullmatch("".join(cells)):
            rows.append(Row(number, cells, _swallowed(values, separator) if separator else 0))
        if len(rows) > MOST_ROWS + MOST_OTHER_ROWS:
            raise Refused(TOO_MANY)
    return rows


def _swallowed(values: Sequence[object], separator: str) -> int:
    further_lines = (line for value in values for line in str(value).splitlines()[1:])
    return sum("@" in line and separator in line for line in further_lines)


def _tidy(value: object) -> str:
    """Line breaks stay: in a name, one betrays a quotation mark that swallowed the rows below."""
    text = unicodedata.normalize("NFC", "" if value is None else INVISIBLE.sub("", str(value)))
    return "\n".join(" ".join(line.split()) for line in text.strip().splitlines())
