"""scenario.yaml: a scenario's title, and how each stream is read."""

from difflib import get_close_matches
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, ValidationError

from playhead.core.errors import BadInput, manifest_line, worded
from playhead.core.limits import MANIFEST_BYTES
from playhead.core.options import ReadingOptions, StreamSettings, Texts, problems_in
from playhead.core.options.shaping import ReplayShape, field_shape
from playhead.core.text import listing
from playhead.read.scenarios import Scenario

if TYPE_CHECKING:
    import yaml

MANIFEST_NAMES = ("scenario.yaml", "scenario.yml")
MANIFEST_VERSION = "1"
_MOST_VALUES, _DEEPEST = 100_000, 8


class StreamEntry(StreamSettings):
    files: Texts = []  # noqa: RUF012 - pydantic copies defaults


class Manifest(ReplayShape, StreamSettings):
    """Settings at the top hold for every stream that does not state its own."""

    is_own: ClassVar[bool] = True  # not that of a scenario around this one

    version: Literal["1"] = "1"
    title: str = ""
    ignore: Texts = []  # noqa: RUF012
    streams: dict[str, Annotated[StreamEntry, BeforeValidator(lambda it: it or {})]] = {}  # noqa: RUF012

    def settings(self, stream: str, flags: ReadingOptions) -> StreamSettings:
        merged: dict[str, Any] = {}
        entry = self.streams.get(stream, StreamEntry())
        for layer in (self, entry):
            merged |= layer.model_dump(
                include=set(StreamSettings.model_fields), exclude_defaults=True
            )
        merged |= flags.model_dump(include=set(ReadingOptions.model_fields), exclude_defaults=True)
        merged |= field_shape(self, entry, flags)
        return StreamSettings(**merged | {"types": self.types | entry.types})

    def replay_shape(self) -> ReplayShape:
        return ReplayShape(
            **self.model_dump(include=set(ReplayShape.model_fields), exclude_unset=True)
        )


def read_manifest(scenario: Scenario) -> Manifest:
    """The scenario's own. One file has none."""
    folder, names = scenario.folder, () if scenario.only_file else MANIFEST_NAMES
    name = next((name for name in names if folder.child(name).is_file()), None)
    if name is None:
        return Manifest()
    place = f"{scenario.id}/{name}"
    if (entry := folder.entry(name)).size > MANIFEST_BYTES:
        raise BadInput(f"is larger than the limit of {MANIFEST_BYTES:,} bytes.", place=place)
    document = _parse(folder.read([entry], MANIFEST_BYTES)[0], place) or {}
    if isinstance(document, dict) and document.get("version", MANIFEST_VERSION) != MANIFEST_VERSION:
        raise BadInput(
            f"version: this Playhead reads version {MANIFEST_VERSION}. Upgrade it.", place=place
        )
    try:
        manifest = Manifest.model_validate(document)
    except ValidationError as error:
        unknown = {it["loc"] for it in error.errors() if it["type"] == "extra_forbidden"}
        problems = [
            _explain(where, "" if where in unknown else worded(why, manifest_line))
            for where, why in problems_in(error)
        ]
        raise BadInput(f"\n{place}: ".join(problems[:10]), place=place) from None
    if any(it.mask_key for it in (manifest, *manifest.streams.values())):
        raise BadInput(
            "mask_key: whoever has the data must not have the key. Set PLAYHEAD_MASK_KEY instead.",
            place=place,
        )
    return manifest


def _explain(where: tuple[int | str, ...], why: str) -> str:
    """Without a cause, the key is unknown."""
    if not why:
        known = sorted((StreamEntry if len(where) > 1 else Manifest).model_fields)
        known.remove("mask_key")
        near = get_close_matches(str(where[-1]).lower(), known, 1)
        hint = f"Did you mean {near[0]}?" if near else f"Known: {listing(known, len(known))}"
        why = f"unknown key. {hint}"
    return ": ".join(filter(None, (".".join(map(str, where)), why)))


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
                line = key.start_mark.line + 1
                raise BadInput(f"{name} is given twice. Keep one.", place=place, line=line)
            mapping[name] = plain(value, depth + 1)
        return mapping

    try:
        root = yaml.compose(content, yaml.SafeLoader)
        return root and plain(root, 0)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        words = f"is not valid YAML: {error.problem}. Correct that line, and use plain spaces."
        raise BadInput(words, place=place, line=line) from None
    except yaml.YAMLError:
        raise BadInput("is not UTF-8 text. Save it as UTF-8.", place=place) from None
    except RecursionError:
        raise BadInput(
            f"passes the limit of {_DEEPEST} levels or {_MOST_VALUES:,} values.", place=place
        ) from None
