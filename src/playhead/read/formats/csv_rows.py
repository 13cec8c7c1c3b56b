"""Cuts a CSV file into blocks of rows, and those into cells of text."""

import re
from collections.abc import Iterator
from functools import cache
from typing import BinaryIO

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.errors import BadInput
from playhead.core.json_text import NOT_UTF8
from playhead.core.limits import MEGABYTE
from playhead.read.files import DataFile
from playhead.read.formats.column_kinds import KINDS
from playhead.read.formats.csv_header import Header, rows_of
from playhead.tape.writer import Reject

BLOCK_BYTES = _ROW_BYTES = 2 * MEGABYTE
_QUOTED = rb'"(?:[^"]++|"")*+"'
_CLOSED, _REST_OF_LINE = re.compile(_QUOTED), re.compile(rb"[^\r\n]*")
_UNCLOSED = f"a quote opens here and does not close within {_ROW_BYTES:,} bytes. Close it"
_CUT_QUOTED = (
    "a quote opens here, and the file ends before it closes. Close it, or copy the file again"
)
_CUT_NUMBER = (
    "the file ends in the middle of this row's last number. Copy it again, once it is written"
)
_BEGUN_NUMBER = re.compile(r" *-?\d+(?:[.,]|[.,]\d+[eE][+-]?)")
_NO_TEXT = rf"^ *(?:{'|'.join(pattern for pattern, _ in KINDS.values())})? *$"
_TRAILING = 'has text after a closing quote. Within quotes, write a quote as ""'
_BACKSLASH = ', not as \\". Spark does so with .option("escape", \'"\')'

_Fault = tuple[str, str]  # the reason, and the row


class Rows(msgspec.Struct):
    cells: list[Column]
    places: Numbers
    rejects: list[Reject]
    count: int  # with those that are skipped


class Block(msgspec.Struct):
    """Whole rows. Plain ones are a line each, and any quotes in them enclose whole cells."""

    header: Header
    text: bytes
    faults: list[_Fault]
    first: int
    is_plain: bool
    _rows: Rows | None = None

    def rows(self) -> Rows:
        self._rows = self._rows or _parsed(self.text, self.faults, self.header, self.first)
        return self._rows


def blocks_of(file: DataFile, header: Header) -> Iterator[Block]:
    """Rows are numbered as a spreadsheet shows them."""
    first = header.line + 1
    with file.path.open("rb") as stream:
        _refuse_other_encodings(file, stream.read(header.end), 0)
        for text, faults, is_plain in _whole_rows(file, header, stream):
            if is_plain and b"\r" in text:
                text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            block = Block(header, text, faults, first, is_plain)
            first += columns.line_ends(text) if is_plain else block.rows().count
            yield block


def last_row(file: DataFile, header: Header) -> bytes:
    """What follows the last whole row. It has line breaks only within quotes."""
    start, text = max(file.size - _ROW_BYTES, header.end), b""
    if b'"' in file.joined.read(start, _ROW_BYTES):
        start = header.end  # only from there can it be told which quotes open
    for at in range(start, file.size, BLOCK_BYTES):
        text += file.joined.read(at, BLOCK_BYTES)
        end = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        if not rows_are_lines(rows := text[:end], header.separator):
            end = _well_quoted(rows, header, [], is_last=False)[1]
        if len(text := text[end:]) > _ROW_BYTES:
            return b""  # reading it says what is wrong
    return text


def has_all_cells(row: bytes, header: Header) -> bool:
    """Whether no cell is missing, and no quote left open."""
    quote = _end(_quoting(header.separator)[0], row, 0)
    if quote < len(row) and not _CLOSED.match(row, quote):
        return False
    rows = rows_of([row.decode(errors="replace")], header.separator)
    return all(len(it.cells) >= len(header.names) for it in rows)


def ends_in_begun_number(row: bytes, header: Header) -> bool:
    last_cell = row.decode(errors="replace").rpartition(header.separator)[2]
    return bool(_BEGUN_NUMBER.fullmatch(last_cell))


def rows_are_lines(text: bytes, separator: str) -> bool:
    """Whether every quote belongs to a quoted cell that ends on its line."""
    if b'"' not in text:
        return True
    data = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(data == ord('"'))
    ends = np.flatnonzero((data == ord("\n")) | (data == ord("\r")))
    if len(quotes) % 2 or (quotes.searchsorted(ends) % 2).any():
        return False
    # A doubled quote closes and opens again.
    quotes[::2] -= 1
    quotes[1::2] += 1
    return (
        not data.take(quotes, mode="clip").tobytes().translate(None, f'{separator}\r\n"'.encode())
    )


def _whole_rows(
    file: DataFile, header: Header, stream: BinaryIO
) -> Iterator[tuple[bytes, list[_Fault], bool]]:
    start, text = header.end, b""
    while start < file.size:
        text += (more := stream.read(min(BLOCK_BYTES, file.size - stream.tell())))
        is_last = not more or stream.tell() == file.size
        end = len(text) if is_last else text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
        if not end and len(text) > _ROW_BYTES:
            reason = f"a row passes the limit of {_ROW_BYTES:,} bytes. Is this CSV?"
            raise BadInput(reason, place=file.name, line=_line_at(file, start))
        _refuse_other_encodings(file, rows := text[:end], start)
        faults: list[_Fault] = []
        if not (is_plain := rows_are_lines(rows, header.separator)):
            rows, end = _well_quoted(rows, header, faults, is_last=is_last)
        if rows:
            yield rows, faults, is_plain
        start, text = file.size if is_last else start + end, text[end:]


def _well_quoted(
    text: bytes, header: Header, faults: list[_Fault], *, is_last: bool
) -> tuple[bytes, int]:
    """The whole rows, and where they end. A `_stand_in` takes the place of each faulty one.

    Arrow would keep text after a closing quote, and let an open one swallow the rows after it.
    """
    cells, rows = _quoting(header.separator)
    parts, at = [], 0
    while (quote := _end(cells, text, at)) < len(text):
        start = _end(rows, text, at)
        parts.append(text[at:start])
        is_closed = _CLOSED.match(text, quote)
        if not (is_closed or is_last or len(text) - quote > _ROW_BYTES):
            return b"".join(parts), start
        at = _end(_REST_OF_LINE, text, quote)
        closes_here = is_closed and is_closed.end() <= at
        if closes_here:
            reason = _TRAILING + _BACKSLASH * (b'\\"' in text[start:at])
        else:
            reason = _CUT_QUOTED if is_last and not is_closed else _UNCLOSED
        faults.append((reason, text[start:at].decode(errors="replace")))
        parts.append(_stand_in(header).encode())
    return b"".join([*parts, text[at:]]), len(text)


def _end(pattern: re.Pattern[bytes], text: bytes, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


@cache
def _quoting(separator: str) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    """Patterns for well-quoted text, and for whole rows of it. A quote in mid-cell is plain."""
    edge = re.escape(separator.encode()) + rb"\r\n"
    quotes = rb'(?<![^%s])%s *+(?![^%s])|(?<=[^%s])"' % (edge, _QUOTED, edge, edge)
    rows = rb'(?:(?:[^"\r\n]++|%s)*+(?:\r\n?|\n))*+' % quotes
    return re.compile(rb'(?:[^"]++|%s)*+' % quotes), re.compile(rows)


def _stand_in(header: Header) -> str:
    """A row with a cell too many, which Arrow hands back with its number."""
    return "\x01" + header.separator * len(header.names)


def _parsed(text: bytes, faults: list[_Fault], header: Header, first: int) -> Rows:
    from pyarrow import csv

    skipped, rejects, waiting = [], [], iter(faults)

    def skip(row: csv.InvalidRow) -> str:
        skipped.append(row.number - 1)
        fault = (
            f"has {row.actual_columns} cells, but the header has {row.expected_columns}",
            row.text,
        )
        reason, record = next(waiting, fault) if row.text == _stand_in(header) else fault
        if record.strip(f" \t\x1a{header.separator}"):
            rejects.append(Reject(first + row.number - 1, [reason], record))
        return "skip"

    slots = [str(number) for number in range(len(header.names))]
    table = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=slots),
        csv.ParseOptions(
            delimiter=header.separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=skip,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(slots, columns.TEXT), check_utf8=False),
    )
    count = len(table) + len(skipped)
    places = np.delete(np.arange(first, first + count), skipped)
    cells = [it.chunk(0) if it.num_chunks == 1 else it.combine_chunks() for it in table.columns]
    ends_in_last_row = not text.endswith((b"\n", b"\r")) and count - 1 not in skipped
    if ends_in_last_row and _ends_in_cut_number(cells[-1]):
        record = header.separator.join(it[-1].as_py() for it in cells)
        rejects.append(Reject(int(places[-1]), [_CUT_NUMBER], record))
        cells, places = [it[:-1] for it in cells], places[:-1]
    return Rows(cells, places, rejects, count)


def _ends_in_cut_number(cells: Column) -> bool:
    """Such as `12.` below numbers, which would turn them all into text."""
    if len(cells) < 2 or not _BEGUN_NUMBER.fullmatch(cells[-1].as_py()):
        return False
    return bool(columns.mask_of(pc.match_substring_regex(cells[:-1], _NO_TEXT)).all())


def _refuse_other_encodings(file: DataFile, text: bytes, start: int) -> None:
    try:
        if not text.isascii():
            text.decode()
    except UnicodeDecodeError as error:
        line = _line_at(file, start + error.start)
        raise BadInput(f"{NOT_UTF8}.", place=file.name, line=line) from None


def _line_at(file: DataFile, offset: int) -> int:
    with file.path.open("rb") as stream:
        sizes = (min(MEGABYTE, offset - start) for start in range(0, offset, MEGABYTE))
        return 1 + sum(columns.line_ends(stream.read(size)) for size in sizes)
