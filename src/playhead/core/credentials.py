"""The Entra identity that a replay signs in with."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from azure.core.credentials import TokenCredential

HUB_SCOPE = "https://eventhubs.azure.net/.default"

Identity = Literal["default-chain", "system-assigned", "user-assigned"]
# Called only by what needs Azure, so that other replays import none of it.
SignIn: TypeAlias = Callable[[], "TokenCredential"]


def default_chain(client_id: str = "") -> SignIn:
    """Azure's default chain, with a user-assigned managed identity if one is named."""

    @cache
    def sign_in() -> "TokenCredential":
        from azure.identity import DefaultAzureCredential

        named = {"managed_identity_client_id": client_id} if client_id else {}
        return DefaultAzureCredential(**named)

    return sign_in
