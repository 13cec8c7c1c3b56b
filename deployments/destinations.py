"""From a flow parameter that names a block, to the target and its identity, or to a secret."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from prefect.blocks.core import BlockNotSavedError
from prefect.client.schemas.objects import BlockDocument
from prefect.events.filters import EventFilter
from pydantic import SecretStr, ValidationError, WithJsonSchema

from playhead.core.credentials import SignIn, default_chain
from playhead.core.errors import BadInput, Setting, Words
from playhead.core.options import problems_in
from playhead.core.text import listing, shortened
from playhead.deployments.api import all_pages, prefect_api
from playhead.deployments.blocks import BLOCKS, TargetBlock
from playhead.targets import Target
from playhead.targets.stdout.target import StdoutTarget

_KINDS = {block.get_block_type_slug(): block for block in BLOCKS.values()}

# The form opens a saved value on the first tab that could hold it. So each kind's dropdown lies
# under a key of its own, and a bare reference has a tab that claims no kind.
_TABS = [
    {"title": "Name", "type": "string", "default": ""},
    {
        "title": "Id",
        "type": "object",
        "required": ["$ref"],
        "description": "A program has named the block by its id. Choose another tab to change it.",
    },
    *(
        {
            "title": block.__name__.removesuffix("Block"),
            "type": "object",
            "properties": {
                kind: {
                    "title": "Block",
                    "type": "object",
                    "block_type_slug": block.get_block_type_slug(),
                }
            },
            "required": [kind],
            "default": {kind: None},  # refused, rather than replaced by the deployment's block
        }
        for kind, block in BLOCKS.items()
    ),
]
# A block's name, or the reference that a dropdown makes. Never the block's content.
BlockChoice = Annotated[Any, WithJsonSchema({"anyOf": _TABS})]
SecretChoice = Annotated[
    Any,
    WithJsonSchema(
        {
            "anyOf": [
                {"title": "Name", "type": "string", "default": ""},
                {"title": "Secret", "type": "object", "block_type_slug": "secret"},
            ]
        }
    ),
]


@dataclass(frozen=True)
class Destination:
    name: str
    target: Target
    sign_in: SignIn


def saved_blocks(**query: Any) -> list[BlockDocument]:
    """With their secrets hidden."""

    def read(**page: int) -> list[BlockDocument]:
        body = {**query, "include_secrets": False, **page}
        found = client.request("POST", "/block_documents/filter", json=body)
        return BlockDocument.model_validate_list(found.json())

    with prefect_api() as client:
        return all_pages(read)


def saved_targets() -> list[BlockDocument]:
    return saved_blocks(block_types={"slug": {"any_": list(_KINDS)}})


def slug_of(document: BlockDocument) -> str:
    return document.block_type.slug if document.block_type else ""


def find_target(choice: object, option: str = "target_block") -> BlockDocument:
    remedy = "Save one with `playhead connect`, or in Prefect's UI under Blocks."
    return find_block(choice, saved_targets(), "target", remedy, option)


def find_block(
    choice: object, saved: list[BlockDocument], kind: str, remedy: str, option: str
) -> BlockDocument:
    """By reference, by name, or by type and name, as in playhead-kafka/lab."""
    is_reference = isinstance(choice, Mapping)
    while isinstance(choice, Mapping):
        choice = next(iter(choice.values()), "") or ""
    found = [it for it in saved if choice in (str(it.id), it.name, f"{slug_of(it)}/{it.name}")]
    if len(found) > 1:
        names = " or ".join(f"{slug_of(it)}/{it.name}" for it in found)
        raise BadInput(f"several blocks have this name. Write {names}.", option=option)
    if not found:
        missing = f"there is no {kind} block {shortened(str(choice))!r}"
        if is_reference and choice:
            missing = f"the block {_last_name_of(str(choice))} has been deleted"
        names = listing(sorted(str(it.name) for it in saved))
        raise BadInput(f"{missing}. The saved ones are: {names}.\n{remedy}", option=option)
    return found[0]


def _last_name_of(block_id: str) -> str:
    """Prefect's events keep it for some days."""
    about = EventFilter.model_validate({"resource": {"id": [f"prefect.block-document.{block_id}"]}})
    with prefect_api() as client:
        names = [event.resource.name for event in client.read_events(about, limit=1).events]
    return next(filter(None, names), "that was chosen")


def name_of(block: TargetBlock) -> str:
    """For a block that a program hands over as an object. One that is not saved has an address."""
    try:
        return block.get_block_placeholder().rpartition(".")[2]
    except BlockNotSavedError:
        return block.target().address


def destination_of(choice: object, option: str = "target_block") -> Destination:
    """With no block, events go to the worker's stdout."""
    if not choice:
        return Destination("stdout", StdoutTarget(), default_chain())
    if isinstance(choice, TargetBlock):
        name, block = name_of(choice), choice
    else:
        found = find_target(choice, option)
        name, block = str(found.name), _open(found)
    return Destination(name, block.target(), block.credentials.sign_in())


def secret_of(choice: object, option: str) -> SecretStr:
    """The value of one of Prefect's Secret blocks."""
    saved = saved_blocks(block_types={"slug": {"any_": ["secret"]}})
    found = find_block(choice, saved, "Secret", "Save one in Prefect's UI under Blocks.", option)
    with prefect_api() as client:
        return SecretStr(str(client.read_block_document(found.id).data.get("value") or ""))


def _open(document: BlockDocument) -> TargetBlock:
    with prefect_api() as client:
        saved = client.read_block_document(document.id).data
    cause: list[Words] = []
    try:
        return _KINDS[slug_of(document)].model_validate(_without_blanks(saved))
    except ValidationError as error:
        for at, why in problems_in(error):
            cause += (" ", Setting(str(at[0])), ": ", *why) if at else (" ", *why)
    except BadInput as error:
        cause += (" ", *error.message)
    raise BadInput(f"The block {document.name} cannot be used:", *cause)


def _without_blanks(saved: dict[str, Any]) -> dict[str, Any]:
    """The UI saves an input that was left empty as null."""
    return {
        name: _without_blanks(value) if isinstance(value, dict) else value
        for name, value in saved.items()
        if value is not None
    }
