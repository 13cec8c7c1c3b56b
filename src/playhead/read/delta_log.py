"""A Delta table's log, read by the deltalake package."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa
import xxhash

from playhead.core.columns import Column
from playhead.core.errors import BadInput
from playhead.core.text import listing
from playhead.read.formats.delta import DeltaPart, DeltaSchema
from playhead.read.pool import map_in_order
from playhead.read.storage import Entry, Folder, LocalFolder
from playhead.read.table_logs import Table

if TYPE_CHECKING:
    from deltalake import DeltaTable

_FEATURES = {
    *("columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck"),
    *("typeWidening", "typeWidening-preview", "variantType", "variantType-preview"),
}
_VERSION = re.compile(r"_delta_log/(\d{20})\.")
_NEEDED = re.compile(r"_delta_log/(?!.*\.crc$).*|(.*/)?deletion_vector_.*")


def delta_parts(table: Table, folder: Folder) -> dict[str, DeltaPart]:
    """The files that make the table's latest version, by their names in the scenario."""
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    try:
        with _on_this_machine(table, folder) as path:
            delta = DeltaTable(path.as_uri())
            _refuse_unknown_features(delta)
            return dict(_parts(delta, table.root, path))
    except (DeltaError, ValueError, FileNotFoundError) as error:
        cause = re.sub(r"\x1b\[[0-9;]*m", "", str(error)).strip().partition("\n")[0].rstrip(".")
        raise BadInput(
            f"this Delta table cannot be read: {cause}. Copy the whole table again, or export "
            "it as Parquet.",
            place=table.place(folder),
        ) from None


@contextmanager
def _on_this_machine(table: Table, folder: Folder) -> Iterator[Path]:
    """A remote log is copied, so that every store is reached one way and under one identity."""
    if isinstance(folder, LocalFolder):
        yield (folder.path / table.root).resolve()
        return
    with TemporaryDirectory(prefix="playhead-") as scratch:
        copy = Path(scratch).resolve()

        def fetch(entry: Entry) -> None:
            path = (copy / entry.name.removeprefix(table.root)).resolve()
            if path.is_relative_to(copy):
                path.parent.mkdir(parents=True, exist_ok=True)
                folder.local_path(entry.name, lambda: path)

        list(map_in_order(fetch, _since_last_checkpoint(table, folder)))
        yield copy


def _since_last_checkpoint(table: Table, folder: Folder) -> Iterator[Entry]:
    log = {entry.name.removeprefix(table.root): entry for entry in table.log}
    pointer = log.pop("_delta_log/_last_checkpoint", None)
    last = pointer and re.search(rb'"version"\s*:\s*(\d+)', folder.read([pointer], 4096)[0])
    for name, entry in log.items():
        version = _VERSION.match(name)
        if _NEEDED.fullmatch(name) and not (last and version and int(version[1]) < int(last[1])):
            yield entry


def _refuse_unknown_features(delta: "DeltaTable") -> None:
    if unknown := set(delta.protocol().reader_features or ()) - _FEATURES:
        raise ValueError(f"it has the feature {listing(sorted(unknown))}")
    if re.search(r'[tT]ype":"variant"', delta.schema().to_json()):
        raise ValueError("it has a column of the type variant")


def _parts(delta: "DeltaTable", root: str, path: Path) -> Iterator[tuple[str, DeltaPart]]:
    metadata, fields = delta.metadata(), pa.schema(delta.schema().to_arrow())
    mapping = metadata.configuration.get("delta.columnMapping.mode", "none")
    stored = [field for field in fields if field.name not in metadata.partition_columns]
    described = f"{mapping} {list(map(_described, stored))}"
    schema = DeltaSchema(root, stored, mapping, xxhash.xxh3_128_hexdigest(described.encode()))
    actions = pa.table(delta.get_add_actions(flatten=False)).combine_chunks()
    kept = _deletion_vectors(delta, path)
    columns = {name: actions[name] for name in actions.column_names}
    for row, name in enumerate(map(unquote, columns["path"].to_pylist())):
        partition = {it: columns["partition"][row][it] for it in metadata.partition_columns}
        extremes = partial(_extremes, schema, columns, row)
        yield root + name, DeltaPart(schema, partition, extremes, kept.pop(name, None))
    if kept:
        raise ValueError(f"a deletion vector is for {min(kept)}, which is none of its files")


def _described(field: pa.Field) -> object:
    inner = [_described(field.type.field(it)) for it in range(field.type.num_fields)]
    return field.name, str(field.type), sorted((field.metadata or {}).items()), inner


def _deletion_vectors(delta: "DeltaTable", path: Path) -> dict[str, pa.BooleanArray]:
    if "deletionVectors" not in (delta.protocol().reader_features or ()):
        return {}
    vectors = pa.table(delta.deletion_vectors())
    below = unquote(path.as_uri()) + "/"
    return {
        unquote(uri.as_py()).removeprefix(below): kept.values
        for uri, kept in zip(vectors["filepath"], vectors["selection_vector"], strict=True)
    }


def _extremes(schema: DeltaSchema, actions: dict[str, Any], row: int, name: str) -> Column | None:
    try:
        stored = next(schema.stored_name(it) for it in schema.fields if it.name == name)
        low, high, nulls = (actions[it][row][stored] for it in ("min", "max", "null_count"))
    except (StopIteration, KeyError):
        return None
    return pa.array([low, high]) if nulls.as_py() == 0 else None
