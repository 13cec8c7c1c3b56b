"""Tables whose own log says which of their files count."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote

import msgspec

from playhead.core.errors import BadInput
from playhead.read.storage import Entry, Folder

Kind = Literal["Delta", "Spark", "Databricks", "Iceberg", "Hudi"]

# What marks a table, and which files in its folder are its log and its data. The first kind wins:
# a Delta table may have Iceberg's metadata too.
_KINDS: dict[Kind, tuple[str, str, str]] = {
    "Delta": (
        r"_delta_log/",
        r"(_delta_\w+|_change_data|_symlink_format_manifest)/.*|(.*/)?deletion_vector_.*|"
        r"metadata/.*(\.metadata\.json|\.avro|version-hint\.text)",
        r".*\.parquet",
    ),
    "Spark": (r"_spark_metadata/", r"_spark_metadata/.*", r"(.*/)?part-[^/]*"),
    "Databricks": (r"_(started|committed)_", r"_(started|committed)_[^/]*", r"part-[^/]*"),
    "Iceberg": (r"metadata/v?\d[^/]*\.metadata\.json", r"metadata/.*", r".*"),
    "Hudi": (r"\.hoodie/", r"\.hoodie/.*", r".*"),
}
_BATCH = re.compile(r"_spark_metadata/(\d+)(\.compact)?")


@dataclass(eq=False)
class Table:
    kind: Kind
    root: str  # below the scenario: empty, or with a slash at its end
    log: list[Entry] = field(default_factory=list)
    files: set[str] = field(default_factory=set)

    def name(self, below: str) -> str:
        return self.root.removeprefix(below).rstrip("/").rpartition("/")[2]

    def place(self, folder: Folder) -> str:
        return self.root.rstrip("/") or folder.name


def tables_among(entries: Sequence[Entry]) -> tuple[dict[str, Table], list[Entry]]:
    """The table that each of their data files lies in, and the entries without the logs."""
    roots: dict[str, Table] = {}
    names = "\0".join(["", *(entry.name for entry in entries)])
    for kind, (mark, _, _) in _KINDS.items():
        for found in re.finditer(mark.replace("[^/]", "[^/\0]"), names):
            root = names[names.rfind("\0", 0, found.start()) + 1 : found.start()]
            if root.endswith("/") or not root:
                roots.setdefault(root, Table(kind, root))
    tables: dict[str, Table] = {}
    rest = []
    for entry in entries:
        table = _table_above(entry.name, roots) if roots else None
        if table and re.fullmatch(_KINDS[table.kind][1], entry.name[len(table.root) :]):
            table.log.append(entry)
            continue
        if table and re.fullmatch(_KINDS[table.kind][2], entry.name[len(table.root) :]):
            tables[entry.name] = table
            table.files.add(entry.name)
        rest.append(entry)
    # A table without files is still a stream, and its log may tell that they are missing.
    for table in (it for it in roots.values() if not it.files and it.kind != "Databricks"):
        rest.append(Entry(f"{table.root}(no files).parquet", 0))
        tables[rest[-1].name] = table
    return tables, rest


def _table_above(name: str, roots: dict[str, Table]) -> Table | None:
    while name:
        name = name.rpartition("/")[0]
        if table := roots.get(f"{name}/" if name else ""):
            return table
    return None


class _Action(msgspec.Struct):
    path: str
    action: str = "add"


def committed_by_spark(table: Table, folder: Folder) -> set[str]:
    """The files of a streaming sink's finished batches. Failed tasks leave others beside them."""
    matches = ((_BATCH.fullmatch(it.name[len(table.root) :]), it) for it in table.log)
    batches = {int(found[1]): entry for found, entry in matches if found}
    # A compacted batch lists all that came before it.
    first = max((n for n, entry in batches.items() if entry.name.endswith(".compact")), default=0)
    numbers = sorted(number for number in batches if number >= first)
    if gap := [wanted for wanted, number in enumerate(numbers, first) if wanted != number]:
        raise BadInput(
            f"batch {gap[0]} is missing from _spark_metadata. Copy the whole folder again.",
            place=table.place(folder),
        )
    log = [batches[number] for number in numbers]
    by_base = defaultdict(list)
    for name in sorted(table.files, key=len, reverse=True):
        by_base[name.rpartition("/")[2]].append(name)
    committed = set()
    for entry, content in zip(log, folder.read(log, 2**62), strict=True):
        for action in _actions(entry, content):
            # The log has the whole URL of the place where a file was first written.
            path = unquote(action.path)
            base = path.rpartition("/")[2]
            here = (it for it in by_base[base] if path.endswith(it[len(table.root) :]))
            name = next(here, table.root + base)
            committed.add(name) if action.action == "add" else committed.discard(name)
    return committed


def committed_by_databricks(table: Table, folder: Folder) -> set[str]:
    """Outside Delta, each folder has markers of the writes that began, and of those that ended."""
    marks = {entry.name[len(table.root) :] for entry in table.log}
    begun = [it.removeprefix("_started_") for it in marks if it.startswith("_started_")]
    failed = [f"-tid-{number}-" for number in begun if f"_committed_{number}" not in marks]
    ends = [entry for entry in table.log if entry.name.startswith(f"{table.root}_committed_")]
    removed = set()
    for entry, content in zip(ends, folder.read(ends, 2**62), strict=True):
        try:
            removed |= {
                table.root + it
                for it in msgspec.json.decode(content or b"{}", type=_Commit).removed
            }
        except msgspec.DecodeError as error:
            raise BadInput(f"is not whole: {error}. Copy it again.", place=entry.name) from None
    return {name for name in table.files - removed if not any(it in name for it in failed)}


class _Commit(msgspec.Struct):
    removed: list[str] = []


def _actions(entry: Entry, content: bytes) -> list[_Action]:
    version, _, lines = content.partition(b"\n")
    try:
        if version.strip() != b"v1":
            raise ValueError("it does not begin with v1")
        return msgspec.json.Decoder(_Action).decode_lines(lines)
    except ValueError as error:
        raise BadInput(
            f"is no log of a Spark stream: {error}. Copy it again.", place=entry.name
        ) from None
