"""Users' text, spelled so that KQL reads it as one name, string, path or comment."""

import json
import re
from collections.abc import Iterable

from playhead.core.text import one_line
from playhead.kql.keywords import KEYWORDS

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ESCAPES = {"\\": r"\\", '"': r"\"", "\n": r"\n", "\r": r"\r", "\t": r"\t"}
# KQL ends a line at these too.
_LINE_BREAKS = {0x2028: r"\u2028", 0x2029: r"\u2029"}


def quoted(name: str) -> str:
    """For a name that Kusto allows, which holds no quote."""
    return name if _PLAIN.fullmatch(name) and name.lower() not in KEYWORDS else f"['{name}']"


def string(text: str) -> str:
    """An expression for any text. A literal has no sure escape for what cannot be printed."""
    if all(character.isprintable() or character in _ESCAPES for character in text):
        return '"' + "".join(_ESCAPES.get(character, character) for character in text) + '"'
    return f"tostring(parse_json({string(json.dumps([text]))})[0])"


def json_path(field: str) -> str:
    if _PLAIN.fullmatch(field):
        return f"$.{field}"
    quote = '"' if "'" in field else "'"
    escaped = field.replace("\\", "\\\\").replace(quote, f"\\{quote}")
    return f"$[{quote}{escaped}{quote}]"


def json_list(items: Iterable[object]) -> str:
    """A multi-line string that holds a JSON array, an item a line."""
    # Such a string has no escapes, so its own mark is spelled the JSON way.
    lines = (json.dumps(item).replace("`", r"\u0060").replace("\x7f", r"\u007f") for item in items)
    return "```[\n    " + ",\n    ".join(lines) + "\n]```"


def comment(text: str = "") -> str:
    return f"// {one_line(text).translate(_LINE_BREAKS)}".rstrip()
