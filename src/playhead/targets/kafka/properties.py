"""Client properties as kcat takes them. They may hold secrets, so no error repeats a value."""

import json
import re
from pathlib import Path

from playhead.core.errors import Invalid
from playhead.core.secrets import refuse_shared_keys

_MOST_BYTES = 1_000_000
# How to reach a cluster is the user's to say. How to send and read is Playhead's.
_TAKEN = re.compile(
    r"(security|sasl|ssl|socket|client|compression|reconnect|connections|metadata|https)\..+"
    r"|bootstrap\.servers|broker\.address\.(family|ttl)|api\.version\..+"
    r"|enable\.ssl\.certificate\.verification"
)
# Often in a team's file, and without effect on a client that joins no group.
_PASSED_OVER = re.compile(
    r"(group|kcat|schema\.registry|basic\.auth)\..+|auto\.offset\.reset"
    r"|(session\.timeout|heartbeat\.interval|max\.poll\.interval)\.ms"
)
_AS_PLAYHEAD_HAS_THEM = {
    "acks": ("all", "-1"),
    "request.required.acks": ("all", "-1"),
    "enable.idempotence": ("true",),
    "enable.auto.commit": ("false",),
    "isolation.level": ("read_committed",),
    "partitioner": ("murmur2_random",),
}
_RUNS_CODE = ("sasl.kerberos.kinit.cmd", "ssl.engine.location", "ssl.providers")
_FOR_JAVA = {
    "sasl.jaas.config": "sasl.username and sasl.password",
    "ssl.truststore.location": "ssl.ca.location, with a PEM file",
}
_OTHER_NAMES = {"sasl.mechanisms": "sasl.mechanism", "metadata.broker.list": "bootstrap.servers"}


def read_properties(path: str) -> str:
    """A file's properties as JSON, with the PEM files that it names, so that a block holds all."""
    properties = parse_properties(_text_of(path, "the file"), path)
    for part in ("ssl.ca", "ssl.certificate", "ssl.key"):
        location = properties.get(f"{part}.location", "")
        if location not in ("", "probe") and not Path(location).is_dir():
            name = f"{part}.location"
            properties[f"{part}.pem"] = _text_of(properties.pop(name), f"the file of {name}")
    return json.dumps(properties)


def _text_of(path: str, name: str) -> str:
    """The path is not repeated: it may be a secret that was pasted in its place."""
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(_MOST_BYTES + 1)
    except (OSError, ValueError, RuntimeError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is no text file"
        raise Invalid(f"{name} cannot be read: {why}. Check its path") from None
    if len(text) > _MOST_BYTES:
        raise Invalid(f"{name} is over 1 MB. Check its path")
    return text


def parse_properties(text: str, place: str = "") -> dict[str, str]:
    """Lines of name=value, or a JSON object, which also fits a form's field of one line."""
    properties = {}
    for line, name, value in _entries(text, place):
        refuse_shared_keys([f"{name}={value}"])
        is_agreed = value.lower() in _AS_PLAYHEAD_HAS_THEM.get(name, ())
        if is_agreed or _PASSED_OVER.fullmatch(name):
            continue
        if why := _why_refused(name):
            raise Invalid(why, place=place, line=line)
        properties[_OTHER_NAMES.get(name, name)] = value
    return properties


def _entries(text: str, place: str) -> list[tuple[int, str, str]]:
    if text.lstrip().startswith("{"):
        try:
            found = json.loads(text).items()
        except (ValueError, RecursionError):
            raise Invalid("it begins like JSON, but is none", place=place) from None
        return [(0, name, it if isinstance(it, str) else json.dumps(it)) for name, it in found]
    entries = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and not line.startswith("#"):
            name, equals, value = line.partition("=")
            entries.append((number, name.strip() if equals else "", value.strip()))
    return entries


def _why_refused(name: str) -> str:
    if name not in ("acks", "retries", "partitioner", "debug") and not re.fullmatch(
        r"[a-z]+(\.[a-z_0-9]+)+", name
    ):
        return "this is no client property. Write one name=value on each line"
    if name in _FOR_JAVA:
        return f"{name} is for Java clients. State {_FOR_JAVA[name]}"
    if name in _RUNS_CODE:
        return f"{name} would run other code. Take it out"
    if not _TAKEN.fullmatch(name):
        return (
            f"{name} is not about reaching the cluster, and could break order or delivery. "
            "Take it out"
        )
    return ""
