"""The conditions of a filter, as people type them: sog_kn>10, status=underway,moored."""

import json
import re
from collections.abc import Mapping

import msgspec

from playhead.core.errors import Invalid
from playhead.core.text import shortened

_QUOTED = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
_CONDITION = re.compile(rf'\s*({_QUOTED}|[^"<>=!]+)\s*(<=|>=|!=|==?|<|>)(.*)', re.DOTALL)
_VALUE = re.compile(rf"\s*({_QUOTED})\s*(?:,|\Z)|([^,]*)(?:,|\Z)")
_COMPARISON = re.compile(r"\s*(?:[<>]=?|!=)\s*[-+.]?\d")
_JOINED = re.compile(r"(?:\s(?:and|or)\s|&&|\|\|).*[<>=]", re.IGNORECASE)
_ANOTHER = re.compile(r"[\w.]+\s*(?:[<>]|!?=[^=])")


class Condition(msgspec.Struct, frozen=True):
    field: str
    operator: str  # =, !=, <, <=, > or >=
    values: tuple[str, ...]  # several only for = and !=


def parse_condition(text: str) -> Condition:
    shown = repr(shortened(text))
    if not (found := _CONDITION.fullmatch(text)) or not found[1].strip():
        raise Invalid(f"{shown} is no condition: write it like sog_kn>10 or status=underway,moored")
    field, operator, rest = _unquoted(found[1]), found[2].replace("==", "="), found[3]
    parts = [part[1] or part[2].strip() for part in _VALUE.finditer(rest) if part[0]] or [""]
    bare = [part for part in parts if not re.fullmatch(_QUOTED, part)]
    is_doubtful = any(part.startswith(tuple("<>='\"")) or _JOINED.search(part) for part in bare)
    if is_doubtful or any(map(_ANOTHER.match, parts[1:])):
        raise Invalid(
            f"{shown} is not one condition. Give each by itself, with one of = != < <= > >=, "
            "and put a value in double quotes if it is meant as it stands"
        )
    if operator not in ("=", "!=") and (len(parts) > 1 or not parts[0]):
        raise Invalid(f"{shown}: {operator} takes one value, like {field}{operator}10.5")
    return Condition(field, operator, tuple(map(_unquoted, parts)))


def conditions_of(wanted: Mapping[str, object]) -> list[str]:
    """The conditions that a mapping from fields to their values stands for."""
    conditions = []
    for field, values in wanted.items():
        texts = [str(value) for value in (values if isinstance(values, list) else [values])]
        if not texts:
            raise Invalid(f"{field} has no value. Give it one, or leave it out")
        for text in filter(_COMPARISON.match, texts):
            raise Invalid(
                f"{field}: {text!r} would be taken as text. To compare, write "
                f"where: [{_quoted(field + text.strip())}]. For that very text, write "
                f"where: ['{field}={_quoted(text)}']"
            )
        conditions.append(f"{_plain(field)}={','.join(map(_plain, texts))}")
    return conditions


def _plain(text: str) -> str:
    return text if re.fullmatch(r"[\w.-]+", text) else _quoted(text)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _unquoted(text: str) -> str:
    return str(json.loads(text)) if text.startswith('"') else text.strip()
