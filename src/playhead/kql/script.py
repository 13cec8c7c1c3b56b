"""The commands that make a scenario's tables, as one script that can be run again."""

from collections.abc import Iterator, Sequence

from playhead.core.errors import BadInput, Setting, as_flag
from playhead.kql.names import OWN_PREFIX, mapping_name
from playhead.kql.options import KqlOptions
from playhead.kql.syntax import comment, json_list, json_path, quoted, string
from playhead.kql.tables import Table, TableColumn

LANDING = f"{OWN_PREFIX}landing"
_LANDING_MAPPING = f"{LANDING}_mapping"
_FUNCTION = '.create-or-alter function with (folder = "playhead")'

# Parsed as JSON, text that looks like a time, a number or a GUID becomes one. So each text is first
# marked as "~TEXT#" and each number as "~#NUMBER". These are patterns with their replacements.
_TEXT, _NUMBER = r'((?:[^"\\]|\\.)*)', r"(-?\d[\d.eE+-]*)"
MARK = f'"{_TEXT}"|{_NUMBER}', r'"~\1#\2"'
UNMARK_VALUE = r"(?s)^~(?:(.*)#|#(.*))$", r"\1\2"
UNMARK_JSON = f'"~#{_NUMBER}"|(")~{_TEXT}#(")', r"\1\2\3\4"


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
    yield f".create-merge table {LANDING} (_stream:string, record:dynamic, text:string)"
    paths = {"_stream": "$._stream", "record": "$", "text": "$"}
    yield _mapping(LANDING, _LANDING_MAPPING, paths)
    yield comment("Each policy takes its table's own columns, which streaming ingestion forbids.")
    yield f".alter table {LANDING} policy streamingingestion disable"
    batching = string('{"MaximumBatchingTimeSpan": "00:00:10"}')
    yield f".alter table {LANDING} policy ingestionbatching {batching}"
    yield comment("These two read a field as text, so that no time or number in it is rewritten.")
    yield (
        f"{_FUNCTION} {OWN_PREFIX}marked(text:string) {{\n"
        f"    parse_json({_replaced('text', MARK)})\n}}"
    )
    yield (
        f"{_FUNCTION} {OWN_PREFIX}text(marked:dynamic, field:string) {{\n"
        '    let value = tostring(marked[strcat("~", field, "#")]);\n'
        f'    iff(value startswith "~",\n        {_replaced("value", UNMARK_VALUE)},\n'
        f"        {_replaced('value', UNMARK_JSON)})\n}}"
    )


def _replaced(text: str, replacement: tuple[str, str]) -> str:
    return f"replace_regex({text}, {', '.join(map(string, replacement))})"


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
        yield f"  Direct route: {_direct_route(table)}"
        yield f"  Destination: {_destination(table.name, mapping_name(table.stream), options)}"
    for column in table.columns:
        if column.name != column.field:
            yield f"  The column {column.name} holds the field {column.field!r}"
    if table.is_messages:
        target = as_flag(Setting("target", "eventstream"))
        yield f"  Send these messages with {target}, which puts the control fields in the body"


def _direct_route(table: Table) -> str:
    if table.has_local_times:
        # Eventstream's processing reads any text that looks like a time as a time in UTC.
        return "only to Azure Data Explorer. An Eventstream filter would make its local times UTC"
    return f"Eventstream filter _stream == {string(table.stream)}"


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
    values = ",\n".join(f"            {quoted(it.name)} = {_value(it)}" for it in table.columns)
    # A policy must give its table's columns in their order, which depends on when each was added.
    yield (
        f"{_FUNCTION} {function}() {{\n"
        f"    union ({quoted(table.name)} | take 0), (\n"
        f"        {LANDING}\n"
        f"        | where _stream == {string(table.stream)}\n"
        f"        | extend marked = {OWN_PREFIX}marked(text)\n"
        f"        | project\n{values}\n    )\n}}"
    )
    policy = {
        "IsEnabled": True,
        "Source": LANDING,
        "Query": f"{function}()",
        "IsTransactional": True,
    }
    yield f".alter table {quoted(table.name)} policy update {json_list([policy])}"


def _value(column: TableColumn) -> str:
    if column.type == "string":
        return f"{OWN_PREFIX}text(marked, {string(column.field)})"
    value = f"record[{string(column.field)}]"
    return value if column.type == "dynamic" else f"to{column.type}({value})"
