"""For a file that needs a setting to be read: the likely values, as lines of scenario.yaml."""

import json
from collections.abc import Sequence

from pydantic import BaseModel, Field

from playhead.console.loading import Problem
from playhead.core.errors import Setting, manifest_line
from playhead.core.options import ReadingOptions
from playhead.read.scenarios import Scenario


class Choice(BaseModel):
    option: str
    value: str = Field(description="Empty where Playhead has no guess.")
    lines: str = Field(description="For scenario.yaml.")


class Advice(BaseModel):
    file: str
    records: list[str] = Field(description="Its first records.")
    choices: list[Choice] = Field(description="The likeliest first.")


def advice_on(
    problems: Sequence[Problem], scenario: Scenario, *, has_events: bool
) -> Advice | None:
    for problem in problems:
        named = [it for it in problem.settings if it.name in ReadingOptions.model_fields]
        if named and problem.is_whole_file:
            # A line at the top would also hold for the files that are read well without it.
            stream = scenario.id if scenario.only_file else problem.stream if has_events else ""
            hints = [it for it in named if it.value] or named[:1]
            choices = [
                Choice(option=it.name, value=it.value, lines=lines_for([it], stream))
                for it in hints
            ]
            return Advice(file=problem.file, records=problem.records, choices=choices)
    return None


def lines_for(settings: Sequence[Setting], stream: str) -> str:
    lines = [manifest_line(Setting(it.name, it.value or "NAME")) for it in settings]
    if not (stream and lines):
        return "\n".join(lines)
    name = stream if stream.isidentifier() else json.dumps(stream, ensure_ascii=False)
    return "\n    ".join([f"streams:\n  {name}:", *lines])
