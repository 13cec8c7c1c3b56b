"""The errors that users see. Each says where, what, and what to do next.

An error is data: its place, the option at fault, and its words with the settings that they name.
Each shell spells a setting its own way: as a flag, a field of a form or a key of scenario.yaml.
"""

import json
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from playhead.core.text import flag


@dataclass(frozen=True)
class Setting:
    """An option that a message names, with the value to give it if the message suggests one."""

    name: str
    value: str = ""
    in_manifest: bool = False  # only scenario.yaml has it, and `value` is YAML


Words: TypeAlias = str | Setting
Wording: TypeAlias = Callable[[Setting], str]


def as_flag(setting: Setting) -> str:
    if setting.in_manifest:
        return as_manifest_key(setting)
    return flag(setting.name) + (setting.value and f" {shlex.quote(setting.value)}")


def as_field(setting: Setting) -> str:
    """As Prefect's forms label it."""
    if setting.in_manifest:
        return as_manifest_key(setting)
    return setting.name.replace("_", " ").title() + (setting.value and f" = {setting.value}")


def as_manifest_key(setting: Setting) -> str:
    return f"`{manifest_line(setting)}` in scenario.yaml"


def manifest_line(setting: Setting) -> str:
    is_plain = setting.in_manifest or setting.value.replace(".", "_").isidentifier()
    value = setting.value if is_plain else json.dumps(setting.value, ensure_ascii=False)
    return f"{setting.name}: {value}" if setting.value else setting.name


def worded(words: Iterable[Words], wording: Wording = as_flag) -> str:
    return "".join(word if isinstance(word, str) else wording(word) for word in words)


class Explained(Exception):
    """`place` is a file, with the `line` or row in it. `option` is the one whose value is wrong."""

    # Of `str`. A flow run sets its own, since Prefect puts that text into states and logs.
    wording: ClassVar[Wording] = staticmethod(as_flag)

    def __init__(self, *words: Words, place: str = "", line: int = 0, option: str = "") -> None:
        super().__init__(*words)
        self.words, self.place, self.line, self.option = words, place, line, option

    @property
    def message(self) -> tuple[Words, ...]:
        """The words, after the place and the option."""
        place = [f"{self.place}:{self.line}: " if self.line else f"{self.place}: "]
        option: list[Words] = [Setting(self.option), ": "]
        return (*(place if self.place else ()), *(option if self.option else ()), *self.words)

    @property
    def hints(self) -> list[Setting]:
        """The values that it suggests, the likeliest first."""
        return [word for word in self.words if isinstance(word, Setting) and word.value]

    def worded(self, wording: Wording) -> str:
        return worded(self.message, wording)

    def __str__(self) -> str:
        return self.worded(Explained.wording)


class Invalid(Explained, ValueError):
    """A value that cannot be used. Whoever knows its place makes a `BadInput` of it."""


class PlayheadError(Explained):
    """An error whose message is the whole story, so it is shown without a traceback."""

    exit_code = 1


class BadInput(PlayheadError):
    """The data or the options are wrong. Running again unchanged cannot help."""

    exit_code = 2


class DeliveryFailed(PlayheadError):
    """The target did not take the events, and retrying has been given up."""


class Refused(DeliveryFailed):
    """The target answered, and does not take this sender or its events. Retrying cannot help."""


class PassingError(PlayheadError):
    """A failure that may go away by itself. A sink raises it to ask for a retry."""

    def __init__(self, *words: Words, wait: float = 0.0, throttled: bool = False) -> None:
        super().__init__(*words)
        self.wait = wait
        self.throttled = throttled


class ReaderGone(PlayheadError):
    """Whoever read stdout has closed it, as `head` does."""

    exit_code = 0
