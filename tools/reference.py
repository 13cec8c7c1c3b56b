"""Writes docs/options.md from the options' own declarations: `python -m tools.reference`."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from playhead.cli.app import COMMANDS

PAGE = Path(__file__).parent.parent / "docs" / "options.md"
_INTRODUCTION = """# Commands and options

This page is made from the code by `python -m tools.reference`. `playhead COMMAND --help` shows the
same. In a Prefect form, in REST, in scenario.yaml and in Python, `--max-rate` is `max_rate`; as a
[variable](reference.md#settings) it is `PLAYHEAD_MAX_RATE`."""


def page() -> str:
    summaries = [f"| [`{name}`](#playhead-{name}) | {text} |" for name, text in COMMANDS.items()]
    parts = [_INTRODUCTION, "\n".join(["| Command | Job |", "|---|---|", *summaries])]
    # An option is described where it first comes, and most come with replay.
    described: dict[str, str] = {}
    sections = {
        name: list(_section(name, described)) for name in dict.fromkeys(["replay", *COMMANDS])
    }
    return "\n\n".join(parts + [part for parts in sections.values() for part in parts]) + "\n"


def _section(name: str, described: dict[str, str]) -> Iterator[str]:
    command = getattr(import_module(f"playhead.cli.{name}"), f"{name}_command")
    yield f"## playhead {name}"
    yield command.help.partition("Example:")[0].strip()
    groups: dict[str, list[str]] = {}
    shared: dict[str, list[str]] = {}
    for argument in command.assemble_argument_collection():
        row = _row(argument)
        if described.setdefault(row, name) == name:
            groups.setdefault(argument.parameter.group[0].name, []).append(row)
        else:
            shared.setdefault(described[row], []).append(f"`{argument.name}`")
    for heading, rows in groups.items():
        yield "\n".join([f"| {heading} | |", "|---|---|", *rows])
    for other, flags in shared.items():
        yield f"As for [`{other}`](#playhead-{other}): {', '.join(flags)}."


def _row(argument: Any) -> str:
    usage = argument.name if argument.is_flag() else f"{argument.name} {argument.parameter.metavar}"
    text = argument.parameter.help.replace("<", "&lt;").replace("|", r"\|")
    return "| `{}` | {} |".format(usage.replace("|", r"\|"), text)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
