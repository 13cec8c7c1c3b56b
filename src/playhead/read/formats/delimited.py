"""CSV and TSV. Cells are read as text, and typed once the whole stream has been seen."""

import re
import time
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.errors import BadInput
from playhead.core.times.column import parse_times
from playhead.read.decisions import Cell, Evidence
from playhead.read.files import DataFile
from playhead.read.formats.column_kinds import cell_pattern
from playhead.read.formats.column_types import stated_type
from playhead.read.formats.csv_header import SEPARATORS, find_header
from playhead.read.formats.csv_rows import (
    Block,
    blocks_of,
    ends_in_begun_number,
    has_all_cells,
    last_row,
)
from playhead.read.formats.tables import evidence_of, table_records, values_of
from playhead.read.growth import is_being_written
from playhead.read.pool import map_in_order
from playhead.read.records import Format, ParseJob, ReadSettings, Records
from playhead.read.timing import time_texts

_MOST_SEARCHED_COLUMNS = 200  # a longer pattern is slow to search for
_BLANK = f" \r\n\v\f{SEPARATORS}"

# Programs write whole buffers, and the next may hold the rest of a row for hours.
_BUFFER_BYTES, _BUFFERED_SECONDS = 4096, 86_400


def read_delimited(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    if header := find_header(file, settings):
        for block in blocks_of(file, header):
            yield partial(_parse, file, settings, block)


def survey_columns(file: DataFile, settings: ReadSettings) -> Evidence:
    evidence: Evidence = {}
    if not (header := find_header(file, settings)):
        return evidence

    def survey(block: Block) -> Evidence:
        if block.is_plain and _has_only(block, evidence):
            return {}
        table, places = _table(file, block)
        if settings.skip_bad:
            table, places = _taken(table, places, _have_times(table, len(places), settings))
        found = {
            name: evidence_of(name, cells, places, settings, evidence.get(name, {}))
            for name, cells in table.items()
        }
        for name, kinds in found.items():
            if header.separator == ";" and (cell := kinds.get("point or thousands")):
                kinds["point or thousands"] = Cell(cell.text, cell.line, among_semicolons=True)
            # Where commas separate cells, one inside a cell is no decimal mark.
            commas = [cell for kind, cell in kinds.items() if kind.startswith("comma")]
            if header.separator == "," and commas and not stated_type(name, settings.options):
                found[name] = {"text": commas[0]}
        return found

    # The first block goes ahead, as what it finds is mostly all that the others hold.
    blocks = blocks_of(file, header)
    for found in chain(map(survey, islice(blocks, 1)), map_in_order(survey, blocks)):
        for name, kinds in found.items():
            evidence[name] = kinds | evidence.get(name, {})
    return evidence


def unfinished_row(file: DataFile, settings: ReadSettings, comes_back: bool) -> int:
    is_growing = file.is_in_place and is_being_written(file)
    if not (is_growing or comes_back) or not (header := find_header(file, settings)):
        return 0
    if not (row := last_row(file, header)).strip():
        return 0
    # A row that has all its cells may still lack the end of its last one.
    looks_cut = file.size % _BUFFER_BYTES == 0 or ends_in_begun_number(row, header)
    is_recent = file.is_in_place and time.time() - file.path.stat().st_mtime < _BUFFERED_SECONDS
    may_go_on = is_growing or (is_recent and looks_cut)
    return len(row) if may_go_on or not has_all_cells(row, header) else 0


def _has_only(block: Block, evidence: Evidence) -> bool:
    """Whether all cells are of known kinds. One search of the text is faster than splitting it."""
    header = block.header
    if not evidence or len(header.columns) > _MOST_SEARCHED_COLUMNS:
        return False
    separator, has_quotes = re.escape(header.separator), b'"' in block.text

    def cell(kinds: Collection[str]) -> str:
        if "text" in kinds:
            bare, quoted = f'[^{separator}"\n]*', '(?:[^"]|"")*'
        else:
            bare = quoted = cell_pattern(kinds)
        return f'(?:{bare}|"{quoted}")' if has_quotes else bare

    pattern = rf"\A(?:{separator.join(cell(evidence[it]) for it in header.columns)}\n)*\z"
    return bool(
        pc.match_substring_regex(columns.single(block.text).view(columns.TEXT), pattern)[0].as_py()
    )


def _parse(file: DataFile, settings: ReadSettings, block: Block) -> Records:
    records = table_records(file, settings, *_table(file, block), is_text=True)
    records.rejects += block.rows().rejects
    return records


def _table(file: DataFile, block: Block) -> tuple[dict[str, Column], Numbers]:
    """The rows that may be events, by column name, and their places."""
    header, rows = block.header, block.rows()
    cells = list(map(_unpadded, rows.cells)) if header.is_padded else rows.cells
    is_blank = np.ones(len(rows.places), bool)
    for column in cells:
        if is_blank.any():
            is_blank &= columns.sizes_of(pc.ascii_trim(column, _BLANK)) == 0
    # Files that were joined end to end have a header in the middle.
    slot = next(iter(header.time_columns), 0)
    is_header = columns.mask_of(pc.equal(pc.utf8_trim(cells[slot], " \ufeff"), header.names[slot]))
    is_header &= bool(header.names[slot])
    for row in np.flatnonzero(is_header).tolist():
        if [column[row].as_py().strip(" \t\ufeff") for column in cells] == header.names:
            continue
        if header.time_columns:
            raise BadInput(
                "a second table begins here, with other columns. Put each table in a file of its "
                "own: files of one stream need not have the same columns.",
                place=file.name,
                line=int(rows.places[row]),
            )
        is_header[row] = False
    return _taken(
        dict(zip(header.columns, cells, strict=True)), rows.places, ~(is_blank | is_header)
    )


def _unpadded(cells: Column) -> Column:
    """Arrow sees no quote after a space, and leaves it in the cell."""
    cells = pc.ascii_ltrim(cells, " ")
    if not pc.any(is_quoted := pc.match_substring_regex(cells, r'^".*"$')).as_py():
        return cells
    inner = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
    return pc.if_else(is_quoted, inner, cells)


def _taken(
    table: dict[str, Column], places: Numbers, mask: Numbers
) -> tuple[dict[str, Column], Numbers]:
    if mask.all():
        return table, places
    return {name: cells.filter(mask) for name, cells in table.items()}, places[mask]


def _have_times(table: dict[str, Column], count: int, settings: ReadSettings) -> Numbers:
    """A row that has none is skipped, and so decides no type. The day order is not known yet."""
    spelling, has_time = settings.stream.spelling, np.zeros(count, bool)
    values = partial(values_of, table, count, {})
    for name, rows, texts in time_texts(settings.stream.time_fields, values, np.arange(count)):
        for day_first in (True, False) if name else ():
            if spelling.day_first in (None, day_first) and not has_time[rows].all():
                _, unread = parse_times(texts, replace(spelling, day_first=day_first))
                has_time[np.delete(rows, list(unread))] = True
    return has_time


DELIMITED = Format(read_delimited, survey_columns, unfinished=unfinished_row)
