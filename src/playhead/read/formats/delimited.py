"""CSV and TSV. Cells are read as text, and typed once the whole stream has been seen."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from playhead.core import columns
from playhead.core.columns import Column, Numbers
from playhead.core.errors import BadInput
from playhead.core.times.column import parse_times
from playhead.read.decisions import Cell, Evidence
from playhead.read.files import DataFile
from playhead.read.formats.column_kinds import UNNAMED
from playhead.read.formats.column_types import stated_type
from playhead.read.formats.csv_header import SEPARATORS, Header, find_header, rows_of
from playhead.read.formats.csv_rows import Block, blocks_of
from playhead.read.formats.tables import evidence_of, table_records, values_of
from playhead.read.pool import map_in_order
from playhead.read.records import Format, ParseJob, ReadSettings, Records
from playhead.read.timing import time_texts

_BLANK = f" \r\n\v\f{SEPARATORS}"


def read_delimited(file: DataFile, settings: ReadSettings) -> Iterator[ParseJob]:
    if header := find_header(file, settings):
        for block in blocks_of(file, header):
            yield partial(_parse, file, settings, header, block)


def survey_columns(file: DataFile, settings: ReadSettings) -> Evidence:
    evidence: Evidence = {}
    if not (header := find_header(file, settings)):
        return evidence

    def survey(block: Block) -> Evidence:
        table, places = _table(file, header, block)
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

    for found in map_in_order(survey, blocks_of(file, header)):
        for name, kinds in found.items():
            evidence[name] = kinds | evidence.get(name, {})
    return evidence


def is_whole_line(file: DataFile, settings: ReadSettings, line: bytes) -> bool:
    if not (header := find_header(file, settings)) or line.count(b'"') % 2:
        return False
    rows = rows_of([line.decode(errors="replace")], header.separator)
    return all(len(row.cells) >= len(header.names) for row in rows)


def _parse(file: DataFile, settings: ReadSettings, header: Header, block: Block) -> Records:
    records = table_records(file, settings, *_table(file, header, block), is_text=True)
    records.rejects += block.rejects
    return records


def _table(file: DataFile, header: Header, block: Block) -> tuple[dict[str, Column], Numbers]:
    """The rows that may be events, by column name, and their places."""
    cells = list(map(_unpadded, block.cells)) if header.is_padded else block.cells
    is_blank = np.ones(len(block.places), bool)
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
                line=int(block.places[row]),
            )
        is_header[row] = False
    names = [name or f"{UNNAMED}{number}" for number, name in enumerate(header.names, 1)]
    return _taken(dict(zip(names, cells, strict=True)), block.places, ~(is_blank | is_header))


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


DELIMITED = Format(read_delimited, survey_columns, is_whole_line=is_whole_line)
