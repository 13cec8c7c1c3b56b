"""How a command's options are shown: under which heading, and with what name for the value."""

from collections.abc import Mapping
from copy import copy
from typing import Literal, TypeAlias, get_args, get_origin

from pydantic.fields import FieldInfo

from playhead.core.options import ReadingOptions, ValueName

Fields: TypeAlias = Mapping[str, FieldInfo]

_SHORT_HELP = 15  # so few options need no sorting
_EVERYDAY = (
    *("scenario", "race_id", "target_block", "target", "output", "time_field", "key", "stream"),
    *("start", "end", "pace", "speed", "checkpoint", "verify", "dry_run", "json"),
)
_READING = (*ReadingOptions.model_fields, "on_bad_record", "rejects")
_VALUE_NAMES = {
    option: name
    for name, options in {
        "ID|PATH|URL": "scenario loop_scenario backfill_scenario",
        "FIELD": "key records payload mask drop vary",
        "FILE": "output checkpoint report disturbed rejects kafka_config parquet_path",
        "TIME": "start end time_origin since until",
        "DURATION": "duration max_gap ramp retry_budget slice_length clock_silence",
        "NAME": "stream exclude_stream hub topic clock_topic consumer_group pool format",
        "ZONE": "timezone slice_timezone",
        "HOST": "namespace",
        "HOST:PORT": "bootstrap_servers",
        "URL": "custom_endpoint",
        "BLOCK": "notify",
        "DEPLOYMENT": "only",
        "N": "speed passes max_rate seed copies count parallel lap",
        "PATTERN": "time_format",
        "A,B,C": "columns",
        "CONDITION": "where",
        "FIELD=VALUE": "set",
        "OLD=NEW": "rename_stream",
        "SHARE": "duplicate",
        "SHARE:DELAY": "late",
        "'NAME: VALUE'": "header",
    }.items()
    for option in options.split()
}
_LONGEST_CHOICES = 20


def choices_of(field: FieldInfo) -> list[str]:
    is_choice = get_origin(field.annotation) is Literal
    return list(map(str, get_args(field.annotation))) if is_choice else []


def value_name(option: str, field: FieldInfo) -> str:
    if choices := "|".join(choices_of(field)):
        return choices if len(choices) <= _LONGEST_CHOICES else "CHOICE"
    own = (it.name for it in field.metadata if isinstance(it, ValueName))
    return next(own, _VALUE_NAMES.get(option)) or option.rpartition("_")[2].upper()


def description(option: str, field: FieldInfo) -> str:
    notes = [field.description or ""]
    if value_name(option, field) == "CHOICE":
        notes.append(f"One of {', '.join(choices_of(field))}.")
    if field.default and not field.is_required():
        is_seconds = value_name(option, field) == "DURATION" and isinstance(field.default, float)
        default = f"{field.default:g}" if isinstance(field.default, float) else field.default
        notes.append(f"Default: {default}{'s' * is_seconds}.")
    return " ".join(notes)


def reworded(fields: Fields, **descriptions: str) -> dict[str, FieldInfo]:
    """The same options, with other words for those that do another job in this command."""
    result = dict(fields)
    for option, words in descriptions.items():
        result[option] = copy(fields[option])
        result[option].description = words
    return result


def arranged(groups: Mapping[str, Fields]) -> dict[str, dict[str, FieldInfo]]:
    """The everyday options first, each service's apart, and those for odd files last."""
    homes: dict[str, tuple[str, FieldInfo]] = {}
    for heading, fields in groups.items():
        for name, field in fields.items():
            homes.setdefault(name, (heading, field))
    moves, order = {}, [*groups]
    if len(homes) > _SHORT_HELP:
        moves = _by_service() if "bootstrap_servers" in homes else {}
        moves |= dict.fromkeys(_READING, "How files are read")
        if "scenario" in homes:
            moves |= dict.fromkeys(_EVERYDAY, "Everyday")
        order = ["Everyday", *groups, *moves.values()]
    result: dict[str, dict[str, FieldInfo]] = {heading: {} for heading in order}
    for name in dict.fromkeys([*(it for it in _EVERYDAY if moves.get(it) == "Everyday"), *homes]):
        if name in homes:
            result[moves.get(name, homes[name][0])][name] = homes[name][1]
    return {heading: fields for heading, fields in result.items() if fields}


def _by_service() -> dict[str, str]:
    from playhead.targets import TARGETS

    owners: dict[str, list[str]] = {}
    for name, kind in TARGETS.items():
        for option in kind.model_fields if kind.is_remote else ():
            owners.setdefault(option, []).append(name)
    return {it: f"For {' and '.join(names)}" for it, names in owners.items() if len(names) < 3}
