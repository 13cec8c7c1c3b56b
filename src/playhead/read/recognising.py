"""Tells a file's format from its name, the options and its first bytes."""

import re
from collections.abc import Callable
from dataclasses import replace

from playhead.core.errors import BadInput, Setting, Words
from playhead.core.options import StreamSettings
from playhead.core.text import listing
from playhead.read.files import SHORT_HEAD
from playhead.read.formats import EXTENSIONS, FORMATS
from playhead.read.formats.json_documents import HEAD_BYTES, LONGEST_HEAD, trimmed
from playhead.read.layout import ignore_hint
from playhead.read.names import FileName

_TOLD_BY_NAME = ("csv", "parquet")
# Names that claim no format. Any other, such as .bak or .tmp, may be a second copy of the data.
_PLAIN_EXTENSIONS = ("", ".log", ".txt")
_UNREADABLE = (
    *(".xlsx", ".xls", ".ods", ".orc", ".feather", ".arrow"),
    *(".zip", ".bz2", ".xz", ".lz4", ".7z", ".tar", ".tgz"),
)
_JSON = re.compile(rb'(\[\s*)?\{\s*"')
_RECOGNISERS = [(name, it.recognises, it.topics) for name, it in FORMATS.items() if it.recognises]


def head_from(read: Callable[[int], bytes]) -> bytes:
    """A file's beginning, with its first line or element whole. `read` gives its first bytes."""
    for size in (SHORT_HEAD, HEAD_BYTES):
        head = trimmed(first := read(size))
        line = head[: head.find(b"\n") + 1]
        is_braced = line.startswith(b"{") and line.rstrip().endswith(b"}")
        if is_braced and line.count(b"{") == line.count(b"}"):
            return line  # each format searches it, and there may be thousands of files
        if len(first) < size:
            break
    is_cut = len(first) == HEAD_BYTES and (head.startswith(b"[") or b"\n" not in head)
    return trimmed(read(LONGEST_HEAD)) if is_cut else head


def recognised(head: bytes, settings: StreamSettings) -> str:
    """The format that claims a file by its content, if any does."""
    for name, recognises, holds_messages in _RECOGNISERS:
        if recognises(head) and not (holds_messages and settings.read_as == "records"):
            return name
    return ""


def format_of(file: str, settings: StreamSettings, read: Callable[[int], bytes]) -> str:
    extension = FileName.of(file).extension
    named = EXTENSIONS.get(extension, "")
    if not named and extension != ".xml":
        named = EXTENSIONS.get(f".{settings.format}", "")
    if extension in _UNREADABLE:
        raise _no_reader(file, "", can_be_stated=False)
    if named in _TOLD_BY_NAME:
        return named
    head = head_from(read)
    found = recognised(head, settings)
    if named:
        return found or named
    found = found or _likely_format(head)
    if extension in _PLAIN_EXTENSIONS and found not in ("", "csv", "xml"):
        return found
    raise _no_reader(file, found)


def _likely_format(head: bytes) -> str:
    if _JSON.match(head):
        return "json"
    if head.startswith((b"PAR1", b"<")):
        return "parquet" if head.startswith(b"P") else "xml"
    return "csv" if b"\0" not in head and re.search(rb"[,;\t|]", head) else ""


def _no_reader(file: str, likely: str, *, can_be_stated: bool = True) -> BadInput:
    extension, ignore = FileName.of(file).extension, ignore_hint(file)
    is_refused_by_name = extension[1:].isalpha() and extension not in (*_PLAIN_EXTENSIONS, ".xml")
    if is_refused_by_name and file.endswith(extension):
        ignore = replace(ignore, value=f"['*{extension}']")  # its like would be refused next
    way_on: list[Words]
    if likely == "xml":
        is_in_topic = file.count("/") == 1 and extension != ".xml"
        setting = Setting("format", "xml") if is_in_topic else Setting("read_as", "messages")
        way_on = ["If it is one XML message, use ", setting]
    elif likely:
        way_on = [f"It looks like {likely}: to play it, use ", Setting("format", likely)]
    else:
        kinds = listing(sorted(set(EXTENSIONS.values())))
        way_on = [f"To play it, save it as one of {kinds}"]
        way_on += [", or say which it is with ", Setting("format")] if can_be_stated else []
    return BadInput(
        "there is no reader for a file of this name.\n",
        *way_on,
        ".\nTo leave it out, put ",
        ignore,
        ".",
        place=file,
    )
