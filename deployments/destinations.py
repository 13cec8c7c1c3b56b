"""From a flow parameter that names a target block, to the target and its identity."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any
from uuid import UUID

from prefect.client.schemas.filters import BlockTypeFilter, BlockTypeFilterSlug
from prefect.client.schemas.objects import BlockDocument
from pydantic import ValidationError, WithJsonSchema

from playhead.core.credentials import SignIn, default_chain
from playhead.core.errors import BadInput, worded
from playhead.core.options import problems_in
from playhead.core.text import listing, shortened
from playhead.deployments.api import all_pages, prefect_api
from playhead.deployments.blocks import BLOCKS, TargetBlock
from playhead.targets import Target
from playhead.targets.stdout.target import StdoutTarget

_KINDS = {block.get_block_type_slug(): block for block in BLOCKS.values()}
_DROPDOWNS = [
    {"title": block.__name__.removesuffix("Block"), "type": "object", "block_type_slug": slug}
    for slug, block in _KINDS.items()
]

# A block's name, or the reference that the UI's dropdown makes. Never the block's content.
BlockChoice = Annotated[
    Any, WithJsonSchema({"anyOf": [*_DROPDOWNS, {"title": "By name", "type": "string"}]})
]


@dataclass(frozen=True)
class Destination:
    name: str
    target: Target
    sign_in: SignIn


def saved_targets() -> list[BlockDocument]:
    """Every target block, with its secrets hidden."""
    kinds = BlockTypeFilter(slug=BlockTypeFilterSlug(any_=list(_KINDS)))

    def read(**page: int) -> list[BlockDocument]:
        query = {"block_types": kinds.model_dump(mode="json"), "include_secrets": False, **page}
        found = client.request("POST", "/block_documents/filter", json=query)
        return BlockDocument.model_validate_list(found.json())

    with prefect_api() as client:
        return all_pages(read)


def slug_of(document: BlockDocument) -> str:
    return document.block_type.slug if document.block_type else ""


def find_target(choice: object) -> BlockDocument:
    """By reference, by name, or by kind and name, as in playhead-kafka/lab."""
    if isinstance(choice, Mapping):
        reference = choice.get("$ref")
        choice = reference.get("block_document_id") if isinstance(reference, Mapping) else reference
    saved = saved_targets()
    found = [it for it in saved if choice in (str(it.id), it.name, f"{slug_of(it)}/{it.name}")]
    if len(found) > 1:
        names = " or ".join(f"{slug_of(it)}/{it.name}" for it in found)
        raise BadInput(f"--target-block: several blocks have this name. Write {names}.")
    if not found:
        raise BadInput(
            f"--target-block: there is no target block {shortened(str(choice))!r}. The saved ones "
            f"are: {listing(sorted(str(it.name) for it in saved))}.\n"
            "Save one with `playhead connect`."
        )
    return found[0]


def reference_to(block_id: UUID) -> dict[str, Any]:
    return {"$ref": {"block_document_id": str(block_id)}}


def destination_of(choice: object) -> Destination:
    """With no block, events go to the worker's stdout."""
    if not choice:
        return Destination("stdout", StdoutTarget(), default_chain())
    if isinstance(choice, TargetBlock):
        name, block = choice._block_document_name or choice.target().address, choice
    else:
        found = find_target(choice)
        name, block = str(found.name), _open(found)
    return Destination(name, block.target(), block.credentials.sign_in())


def _open(document: BlockDocument) -> TargetBlock:
    with prefect_api() as client:
        saved = client.read_block_document(document.id).data
    try:
        return _KINDS[slug_of(document)].model_validate(_without_blanks(saved))
    except ValidationError as error:
        cause = "; ".join(" ".join([*map(str, at), worded(why)]) for at, why in problems_in(error))
    except BadInput as error:
        cause = str(error)
    raise BadInput(f"The block {document.name} cannot be used: {cause}")


def _without_blanks(saved: dict[str, Any]) -> dict[str, Any]:
    """The UI saves an input that was left empty as null."""
    return {
        name: _without_blanks(value) if isinstance(value, dict) else value
        for name, value in saved.items()
        if value is not None
    }
