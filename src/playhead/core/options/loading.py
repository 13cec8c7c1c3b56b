"""The options that say which files are read, and as what."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from playhead.core.options.base import Location, Options
from playhead.core.options.values import ValueOptions


def _format_name(name: str) -> str:
    """An extension will do."""
    return name.strip().lower().removeprefix(".")


class ReadingOptions(ValueOptions):
    """How records are read. scenario.yaml takes the same keys, and flags override it."""

    format: Annotated[str, AfterValidator(_format_name)] = Field(
        "",
        description="Format of files whose names do not tell: ndjson, json, csv, parquet, avro, "
        "or xml for messages.",
    )
    read_as: Literal["auto", "records", "messages"] = Field(
        "auto",
        description="records takes each line, element or row as it stands; messages takes each "
        "file as one message.",
    )


class FolderOptions(Options):
    scenarios_dir: Location = Field(
        "",
        description="Folder or URL that holds scenarios. "
        "Default: ./scenarios, else the bundled ones.",
    )


class _ScenarioChoice(Options):
    scenario: Annotated[Location, Field(min_length=1)] = Field(
        description="A scenario's id, or the path or URL of a folder or of one data file."
    )
    stream: list[str] = Field([], description="Play only this stream. Repeatable.")
    exclude_stream: list[str] = Field([], description="Leave this stream out. Repeatable.")


class LoadOptions(ReadingOptions, FolderOptions, _ScenarioChoice):
    """What the load stage takes."""

    on_bad_record: Literal["fail", "skip"] = Field(
        "fail",
        description="fail stops before anything is sent; skip counts bad records and keeps them "
        "in the rejects file.",
    )
    rejects: str = Field(
        "", description="File for skipped records. Default: <scenario>.rejects.ndjson."
    )
