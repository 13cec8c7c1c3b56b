"""CSV and TSV. Cells are read as text, and typed once the whole stream has been seen."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.errors import BadInput
from playhead.core.json_text import NOT_UTF8
from playhead.core.limits import MEGABYTE
from playhead.read.files import DataFile
from playhead.read.formats.column_kinds import UNNAMED, Evidence, json_cells, kinds_in
from playhead.read.formats.csv_header import Header, find_header
from playhead.read.formats.tables import table_records
from playhead.read.pool import map_in_order
from playhead.read.records import Format, ParseJob, ReadSettings, Records
from playhead.tape.writer import Reject

# Also the limit for one row.
_BLOCK_BYTES = 2 * MEGABYTE


@dataclass
class _Block:
    header: Header
    cells: list[Column]
    places: Numbers
    rejects: list[Reject]

    def table(self) -> dict[str, Column]:
        """The usable rows by column name. It narrows `places` to match."""
        if self.header.is_padded:
            unpadded = (pc.ascii_ltrim(column, " ") for column in self.cells)
            # Arrow sees no quote after a space, and leaves it in the cell.
            self.cells = [pc.replace_substring_regex(it, r'^"(.*)"$', r"\1") for it in unpadded]
        self._drop(self._is_empty() | self._repeats_header())
        names = [name or f"{UNNAMED}{number}" for number, name in enumerate(self.header.names, 1)]
        return dict(zip(names, self.cells, strict=True))

    def _is_empty(self) -> Numbers:
        empty = np.ones(len(self.places), bool)
        for column in self.cells:
            if not empty.any():
                break
            empty &= columns.sizes_of(pc.ascii_trim_whitespace(column)) == 0
        return empty

    def _repeats_header(self) -> Numbers:
        """Files that were joined end to end have one in the middle."""
        same = np.ones(len(self.places), bool)
        for name, column in zip(self.header.names, self.cells, strict=True):
            if same.any():
                same &= columns.mask_of(pc.equal(column, pa.scalar(name, columns.TEXT)))
        return same

    def _drop(self, mask: Numbers) -> None:
        if mask.any():
            self.cells = [column.filter(~mask) for column in self.cells]
            self.places = self.places[~mask]


def _blocks(file: DataFile, settings: ReadSettings) -> Iterator[_Block]:
    """Rows are numbered as a spreadsheet shows them."""
    header = find_header(file, settings.stream.time_fields)
    if header is None or header.end >= (size := file.path.stat().st_size):
        return
    ragged: deque[Reject] = deque()
    place, last = header.line + 1, None
    for batch in _batches(file, header, size, ragged):
        skipped: list[Reject] = []
        while ragged and ragged[0].place < place + len(batch) + len(skipped):
            skipped.append(ragged.popleft())
        places = np.arange(place, place := place + len(batch) + len(skipped))
        places = np.delete(places, places.searchsorted([reject.place for reject in skipped]))
        last = (places[-1], batch.columns[-1][-1].as_py()) if len(batch) else last
        yield _Block(header, batch.columns, places, [it for it in skipped if it.reason])
    if rest := [reject for reject in ragged if reject.reason]:
        yield _Block(header, [pa.array([], columns.TEXT)] * len(header.names), np.arange(0), rest)
    if last and _is_unclosed(file, last[1].encode()):
        raise BadInput(f"{file.name}:{last[0]}: a quote opens here and never closes. Close it.")


def _is_unclosed(file: DataFile, last_cell: bytes) -> bool:
    """Arrow lets an open quote swallow the rest of the file without a word."""
    if b"\n" not in last_cell:
        return False
    with file.path.open("rb") as stream:
        stream.seek(-len(last_cell), 2)
        return not stream.read().rstrip().endswith(b'"')


def _batches(
    file: DataFile, header: Header, size: int, ragged: deque[Reject]
) -> Iterator[pa.RecordBatch]:
    from pyarrow import csv

    def note_ragged(row: csv.InvalidRow) -> str:
        reason = (
            f"has {row.actual_columns} cells, but the header has {row.expected_columns}"
            if row.text.strip(f" \t\x1a{header.separator}")
            else ""
        )
        ragged.append(Reject(header.line + row.number, [reason], row.text))
        return "skip"

    slots = [str(number) for number in range(len(header.names))]
    try:
        with pa.OSFile(str(file.path)) as stored:
            yield from csv.open_csv(
                stored.get_stream(header.end, size - header.end),
                csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=slots),
                csv.ParseOptions(
                    delimiter=header.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=note_ragged,
                ),
                csv.ConvertOptions(
                    column_types=dict.fromkeys(slots, columns.TEXT), check_utf8=False
                ),
            )
    except pa.ArrowInvalid as error:
        too_long = f"a row passes the limit of {_BLOCK_BYTES:,} bytes, or a quote never closes"
        cause = too_long if "straddl" in str(error) else error
        raise BadInput(f"{file.name}: is not readable as CSV: {cause}.") from None


def _refuse_other_encodings(file: DataFile) -> None:
    with file.path.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES):
            try:
                block.decode()
            except UnicodeDecodeError as error:
                before = stream.tell() - len(block) + error.start
                stream.seek(0)
                line = stream.read(before).count(b"\n") + 1
                raise BadInput(f"{file.name}:{line}: {NOT_UTF8}.") from None


def survey_columns(file: DataFile, settings: ReadSettings) -> Evidence:
    _refuse_other_encodings(file)
    evidence: Evidence = {}

    def survey(block: _Block) -> Evidence:
        found = {name: kinds_in(it, evidence.get(name, {})) for name, it in block.table().items()}
        if block.header.separator == ",":
            # Where commas separate cells, one inside a cell is no decimal mark.
            return {
                k: {"text": ""} if any(kind.startswith("comma") for kind in v) else v
                for k, v in found.items()
            }
        return found

    for found in map_in_order(survey, _blocks(file, settings)):
        for name, kinds in found.items():
            evidence[name] = kinds | evidence.get(name, {})
    return evidence


def read_delimited(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    return (partial(_parse, file, settings, block) for block in _blocks(file, settings))


def _parse(file: DataFile, settings: ReadSettings, block: _Block) -> Records:
    def to_json(name: str, cells: Column) -> Column:
        return json_cells(cells, settings.column_kinds.get(name))

    table = {
        name: it
        for name, it in block.table().items()
        if settings.column_kinds.get(name) != "unused"
    }
    records = table_records(file, settings, table, block.places, to_json, hash_cells=True)
    records.rejects = block.rejects
    return records


DELIMITED = Format(read_delimited, survey_columns)
