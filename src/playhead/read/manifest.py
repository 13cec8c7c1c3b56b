"""scenario.yaml: a scenario's title, and how each stream is read."""

from difflib import get_close_matches
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, ValidationError

from playhead.core.errors import BadInput, manifest_line, worded
from playhead.core.limits import MANIFEST_BYTES
from playhead.core.options import ReadingOptions, StreamSettings, Texts, problems_in
from playhead.core.text import listing
from playhead.read.scenarios import Scenario

if TYPE_CHECKING:
    import yaml

MANIFEST_NAMES = ("scenario.yaml", "scenario.yml")
MANIFEST_VERSION = "1"
_MOST_VALUES, _DEEPEST = 100_000, 8


class StreamEntry(StreamSettings):
    files: Texts = []  # noqa: RUF012 - pydantic copies defaults


class Manifest(StreamSettings):
    """Settings at the top hold for every stream that does not state its own."""

    version: Literal["1"] = "1"
    title: str = ""
    streams: dict[str, Annotated[StreamEntry, BeforeValidator(lambda it: it or {})]] = {}  # noqa: RUF012

    def settings(self, stream: str, flags: ReadingOptions) -> StreamSettings:
        merged: dict[str, Any] = {}
        for layer in (self, self.streams.get(stream, StreamEntry())):
            merged |= layer.model_dump(
                include=set(StreamSettings.model_fields), exclude_defaults=True
            )
        merged |= flags.model_dump(include=set(ReadingOptions.model_fields), exclude_defaults=True)
        return StreamSettings(**merged)


def read_manifest(scenario: Scenario) -> Manifest:
    names = [] if scenario.only_file else MANIFEST_NAMES
    name = next((name for name in names if scenario.folder.child(name).is_file()), None)
    if name is None:
        return Manifest()
    place = f"{scenario.id}/{name}"
    if (entry := scenario.folder.entry(name)).size > MANIFEST_BYTES:
        raise BadInput(f"{place}: is larger than the limit of {MANIFEST_BYTES:,} bytes.")
    document = _parse(scenario.folder.read([entry], MANIFEST_BYTES)[0], place) or {}
    if isinstance(document, dict) and document.get("version", MANIFEST_VERSION) != MANIFEST_VERSION:
        raise BadInput(
            f"{place}: version: this Playhead reads version {MANIFEST_VERSION}. Upgrade it."
        )
    try:
        return Manifest.model_validate(document)
    except ValidationError as error:
        problems = [
            _explain(place, where, worded(why, manifest_line)) for where, why in problems_in(error)
        ]
        raise BadInput("\n".join(problems[:10])) from None


def _explain(place: str, where: tuple[int | str, ...], why: str) -> str:
    if why.startswith("Extra inputs"):
        known = list((StreamEntry if len(where) > 1 else Manifest).model_fields)
        near = get_close_matches(str(where[-1]).lower(), known, 1)
        why = "unknown key. " + (f"Did you mean {near[0]}?" if near else f"Known: {listing(known)}")
    return ": ".join(filter(None, (place, ".".join(map(str, where)), why)))


def _parse(content: bytes, place: str) -> object:
    """Every scalar stays text: YAML would read the race 2024_1 as the number 20241."""
    import yaml

    budget = iter(range(_MOST_VALUES))

    def plain(node: "yaml.Node", depth: int) -> object:
        if depth > _DEEPEST or next(budget, None) is None:
            raise RecursionError
        if isinstance(node, yaml.SequenceNode):
            return [plain(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.ScalarNode):
            return "" if node.tag.endswith(":null") else node.value
        mapping: dict[str, object] = {}
        for key, value in node.value:
            if (name := str(plain(key, depth + 1))) in mapping:
                raise BadInput(
                    f"{place}:{key.start_mark.line + 1}: {name} is given twice. Keep one."
                )
            mapping[name] = plain(value, depth + 1)
        return mapping

    try:
        root = yaml.compose(content, yaml.SafeLoader)
        return root and plain(root, 0)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadInput(f"{place}:{line}: is not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise BadInput(f"{place}: is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise BadInput(
            f"{place}: passes the limit of {_DEEPEST} levels or {_MOST_VALUES:,} values."
        ) from None
