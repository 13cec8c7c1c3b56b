"""The commands that make a scenario's tables, as one script that can be run again."""

from collections.abc import Iterator, Sequence

from playhead.core.errors import BadInput
from playhead.kql.names import OWN_PREFIX, mapping_name
from playhead.kql.options import KqlOptions
from playhead.kql.syntax import comment, json_list, json_path, quoted, string
from playhead.kql.tables import Table, TableColumn

LANDING = f"{OWN_PREFIX}landing"
_LANDING_MAPPING = f"{LANDING}_mapping"


def kql_script(subject: str, tables: Sequence[Table], options: KqlOptions) -> str:
    """It has no blank line, since Kusto's editor runs only as far as the first."""
    _refuse_shared_table(tables)
    blocks = []
    if options.route != "direct":
        blocks.append(_landing(options))
    blocks += [_for_stream(table, options) for table in tables]
    return "\n".join(
        [
            comment(f"Tables for {subject}. Run this in a KQL database, as its admin."),
            ".execute database script with (ThrowOnErrors = true) <|",
            *(line for block in blocks for line in (comment(), *block)),
        ]
    )


def _refuse_shared_table(tables: Sequence[Table]) -> None:
    owners: dict[str, str] = {}
    for table in tables:
        if (owner := owners.setdefault(table.name, table.stream)) != table.stream:
            raise BadInput(
                f"The streams {owner!r} and {table.stream!r} would share the table {table.name}. "
                "Rename one."
            )


def _landing(options: KqlOptions) -> Iterator[str]:
    yield comment("The landing route: all events go to this table, and on by update policies.")
    yield comment("  Eventstream: no filter, direct ingestion")
    yield comment(f"  Destination: {_destination(LANDING, _LANDING_MAPPING, options)}")
    if options.route == "both":
        yield comment("  Connect either this route or the direct one. Both would store all twice.")
    yield f".create-merge table {LANDING} (_stream:string, record:dynamic)"
    yield _mapping(LANDING, _LANDING_MAPPING, {"_stream": "$._stream", "record": "$"})


def _for_stream(table: Table, options: KqlOptions) -> Iterator[str]:
    yield from map(comment, _notes(table, options))
    columns = ",\n".join(f"    {quoted(it.name)}:{it.type}" for it in table.columns)
    yield f".create-merge table {quoted(table.name)} (\n{columns}\n)"
    if options.route != "landing":
        paths = {column.name: json_path(column.field) for column in table.columns}
        yield _mapping(table.name, mapping_name(table.stream), paths)
    if options.route != "direct":
        yield from _update_policy(table)
    yield (
        ".create ifnotexists materialized-view with (autoUpdateSchema = true) "
        f"{quoted(_view_name(table))} on table {quoted(table.name)} {{\n"
        f"    {quoted(table.name)} | summarize take_any(*) by _event_id\n}}"
    )


def _notes(table: Table, options: KqlOptions) -> Iterator[str]:
    yield f"The stream {table.stream}. {_view_name(table)} has its events without repeats."
    if options.route != "landing":
        yield f"  Direct route: {_direct_route(table, options)}"
        yield f"  Destination: {_destination(table.name, mapping_name(table.stream), options)}"
    for column in table.columns:
        if column.name != column.field:
            yield f"  The column {column.name} holds the field {column.field!r}"
    if table.is_messages:
        yield "  Send these messages with --target eventstream, which adds the control fields"


def _direct_route(table: Table, options: KqlOptions) -> str:
    if not options.pack:
        return f"Eventstream filter _stream == {string(table.stream)}"
    # Whether a filter sees each record of a packed event is not documented.
    if table.is_messages:
        return "none for packed messages. Use the landing route"
    return "--target eventhub --adx-routing, in place of an Eventstream filter"


def _destination(table: str, mapping: str, options: KqlOptions) -> str:
    form = "JSON (a record a line, many in each event)" if options.pack else "JSON"
    return f"table {table}, mapping {mapping}, format {form}"


def _view_name(table: Table) -> str:
    return f"{OWN_PREFIX}unique_{table.name}"


def _mapping(table: str, mapping: str, paths: dict[str, str]) -> str:
    entries = [{"column": name, "Properties": {"Path": path}} for name, path in paths.items()]
    return (
        f".create-or-alter table {quoted(table)} ingestion json mapping {string(mapping)} "
        + json_list(entries)
    )


def _update_policy(table: Table) -> Iterator[str]:
    function = quoted(f"{OWN_PREFIX}rows_{table.name}")
    values = ",\n".join(f"        {quoted(it.name)} = {_value(it)}" for it in table.columns)
    yield (
        f'.create-or-alter function with (folder = "playhead") {function}() {{\n'
        f"    {LANDING}\n"
        f"    | where _stream == {string(table.stream)}\n"
        f"    | project\n{values}\n}}"
    )
    policy = {
        "IsEnabled": True,
        "Source": LANDING,
        "Query": f"{function}()",
        "IsTransactional": True,
    }
    yield f".alter table {quoted(table.name)} policy update {json_list([policy])}"


def _value(column: TableColumn) -> str:
    value = f"record[{string(column.field)}]"
    return value if column.type == "dynamic" else f"to{column.type}({value})"
