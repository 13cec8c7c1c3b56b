"""Prefect blocks: an Entra identity, and one kind of block for each target.

Every Prefect process imports this module through its entry point, so it stays light.
"""

import json
import re
from abc import ABC
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from prefect.blocks.core import Block
from prefect.settings import get_current_settings
from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    SecretStr,
    create_model,
    model_validator,
)

from playhead.core.credentials import Identity, SignIn, default_chain
from playhead.core.errors import BadInput, Invalid, Setting
from playhead.core.options import validated
from playhead.core.secrets import refuse_shared_keys
from playhead.deployments.forms import NO_SHARED_KEY, title_of
from playhead.targets import TARGETS, Target

if TYPE_CHECKING:
    from azure.core.credentials import TokenCredential

BLOCK_VERSION = 1
NOT_ABSOLUTE = "must be an absolute path on the worker: a run's own folder is temporary."
_Version = Annotated[int, Field(description="Format of this block. Leave it as it is.")]


def _logo() -> HttpUrl | None:
    """The server's own. Without a logo the UI shows a broken image, and it takes only a URL."""
    api = get_current_settings().api.url or ""
    is_plain = api.startswith("http") and "@" not in api
    return HttpUrl(f"{api}/static/prefect-logo-mark-gradient.png") if is_plain else None


class _PlayheadBlock(Block, ABC):
    model_config = ConfigDict(hide_input_in_errors=True)
    _logo_url = _logo()

    @model_validator(mode="before")
    @classmethod
    def _is_readable(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            refuse_shared_keys(values.values())
            if (version := values.get("version", BLOCK_VERSION)) != BLOCK_VERSION:
                raise BadInput(
                    f"The block is of version {version}, and this Playhead reads version "
                    f"{BLOCK_VERSION}. Upgrade Playhead."
                )
        return values


class CredentialsBlock(_PlayheadBlock):
    """The Entra identity that Playhead signs in with. It holds no secret."""

    _block_type_name = "Playhead Credentials"
    _block_type_slug = "playhead-credentials"

    identity: Identity = Field(
        "default-chain",
        description="Azure's default chain, which includes `az login`, or the worker's managed "
        "identity alone.",
    )
    client_id: str = Field(
        "",
        description="Client id of a user-assigned identity.",
        json_schema_extra={**NO_SHARED_KEY},
    )
    version: _Version = BLOCK_VERSION

    @model_validator(mode="after")
    def _client_id_fits(self) -> Self:
        if self.identity == "user-assigned" and not self.client_id:
            raise Invalid("a user-assigned identity needs its client id.", option="client_id")
        if self.identity == "system-assigned" and self.client_id:
            raise Invalid(
                "a system-assigned identity has none. Choose ",
                Setting("identity", "user-assigned"),
                ".",
                option="client_id",
            )
        return self

    def sign_in(self) -> SignIn:
        if self.identity == "default-chain":
            return default_chain(self.client_id)

        @cache
        def managed_identity() -> "TokenCredential":
            from azure.identity import ManagedIdentityCredential

            return ManagedIdentityCredential(client_id=self.client_id or None)

        return managed_identity


class TargetBlock(_PlayheadBlock, ABC):
    """A saved target. Each kind takes its fields from the target's options."""

    kind: ClassVar[type[Target]]
    if TYPE_CHECKING:  # each kind declares it after its own fields, for the order of the form
        credentials: CredentialsBlock = CredentialsBlock()

    @model_validator(mode="after")
    def _is_a_target(self) -> Self:
        target = self.target()
        for option in path_options(self.kind):
            # Blocks of 0.1 may name a relative file of authorities, and they must still open.
            is_required = self.kind.model_fields[option].is_required()
            if is_required and not is_absolute(getattr(target, option)):
                raise Invalid(NOT_ABSOLUTE, option=option)
        return self

    def target(self) -> Target:
        lists = {name: _split(getattr(self, name)) for name in _secret_lists(self.kind)}
        return validated(self.kind, dict(self) | lists)


@cache
def _secret_lists(kind: type[Target]) -> list[str]:
    """Prefect can neither save nor edit a list of secrets, so a block holds it as one."""
    return [
        name
        for name, schema in kind.model_json_schema()["properties"].items()
        if schema.get("items", {}).get("format") == "password"
    ]


def _joined(given: object) -> object:
    if not isinstance(given, list):
        return given
    texts = [it.get_secret_value() if isinstance(it, SecretStr) else it for it in given]
    return json.dumps(texts) if texts else ""


def _split(secret: SecretStr) -> list[Any]:
    text = secret.get_secret_value().strip()
    with suppress(ValueError):
        if isinstance(several := json.loads(text), list):
            return several
    return [text] if text else []


def is_absolute(path: str) -> bool:
    """On any system, as the worker's is not known here. No path at all passes too."""
    return bool(re.match(r"$|[/~]|[A-Za-z]:[\\/]|\\\\", path))


def path_options(kind: type[Target]) -> list[str]:
    """Those that name a file on the machine that sends."""
    return [
        name
        for name, field in kind.model_fields.items()
        if isinstance(extra := field.json_schema_extra, dict) and extra.get("format") == "path"
    ]


def _block_for(name: str, kind: type[Target]) -> type[TargetBlock]:
    fields: dict[str, Any] = {}
    for option, declared in sorted(
        kind.model_fields.items(), key=lambda it: not it[1].is_required()
    ):
        field = copy(declared)
        field.title, field.json_schema_extra = title_of(option), {**NO_SHARED_KEY}
        if option in path_options(kind):
            field.description = f"{field.description} An absolute path on the worker."
        fields[option] = (declared.annotation, field)
    for option in _secret_lists(kind):
        text = str(kind.model_fields[option].description).replace(" Repeatable.", "")
        fields[option] = (
            Annotated[SecretStr, BeforeValidator(_joined)],
            Field(
                SecretStr(""),
                title=title_of(option),
                description=f"{text} For several, write a JSON array of them.",
            ),
        )
    credentials = Field(
        title="Credentials",
        default_factory=CredentialsBlock,
        description="Identity for this target, and for scenarios in Azure storage.",
    )
    title = kind.__name__.removesuffix("Target")
    return create_model(
        f"{title}Block",
        __base__=TargetBlock,
        __module__=__name__,
        __doc__=kind.__doc__,
        __namespace__={
            "_block_type_name": f"Playhead {title}",
            "_block_type_slug": f"playhead-{name}",
            "kind": kind,
        },
        **fields,
        credentials=(CredentialsBlock, credentials),
        version=(_Version, BLOCK_VERSION),
    )


BLOCKS = {name: _block_for(name, kind) for name, kind in TARGETS.items()}

EventHubBlock, EventstreamBlock = BLOCKS["eventhub"], BLOCKS["eventstream"]
KafkaBlock, HttpBlock = BLOCKS["kafka"], BLOCKS["http"]
FileBlock, StdoutBlock = BLOCKS["file"], BLOCKS["stdout"]
