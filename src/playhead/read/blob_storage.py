"""Folders in Azure storage or OneLake, read with the replay's Entra identity."""

import os
import re
from functools import lru_cache
from urllib.parse import urlsplit

from adlfs import AzureBlobFileSystem
from azure.storage.blob.aio import BlobServiceClient

from playhead.core.credentials import SignIn
from playhead.core.errors import BadInput, PlayheadError
from playhead.core.tokens import Tokens
from playhead.read.remote import RemoteFolder

# A token for one account is good for all, so it goes to no host that a mere URL names.
AZURE_DOMAINS = ("core.windows.net", "core.usgovcloudapi.net", "core.chinacloudapi.cn")
ONELAKE_DOMAIN = "fabric.microsoft.com"
_ENDPOINT = "PLAYHEAD_BLOB_ENDPOINT"
_SCOPE = "https://storage.azure.com/.default"
_URL = re.compile(r"(?i:abfss?|az)://(?P<container>[^/@:]+)@(?P<host>[^/@]+)(?P<path>/.*)?")


class _Blobs(AzureBlobFileSystem):  # type: ignore[misc]
    def do_connect(self) -> None:
        # The SDK's own waits add up to a minute before a misspelt account is reported.
        self.service_client = BlobServiceClient(
            self.account_host, self.credential, initial_backoff=0, increment_base=2
        )

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        """No path here is a URL, so a # in a blob's name is no fragment."""
        return path.lstrip("/")


class BlobFolder(RemoteFolder):
    def _advice(self, error: Exception) -> str:
        if getattr(error, "status_code", 0) in (401, 403):
            return (
                f"\nThe identity ({self.system.credential.holder}) {_needs(self.url)}, "
                "and the account's firewall must admit this machine."
            )
        return "\nCheck the account's name, and that this machine can reach it."


def _needs(url: str) -> str:
    if (urlsplit(url).hostname or "").endswith(f".{ONELAKE_DOMAIN}"):
        return "needs the role Contributor on the workspace, or ReadAll on the lakehouse"
    return "needs the role Storage Blob Data Reader on the container or its account"


def blob_folder(url: str, sign_in: SignIn) -> BlobFolder:
    if not (parts := _URL.fullmatch(url := url.rstrip("/"))):
        raise BadInput(
            "write it as abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH, or for OneLake as "
            f"abfss://WORKSPACE@onelake.dfs.{ONELAKE_DOMAIN}/NAME.Lakehouse/PATH",
            place=url,
        )
    for secret in ("CONNECTION_STRING", "ACCOUNT_KEY", "SAS_TOKEN"):
        if os.environ.get(f"AZURE_STORAGE_{secret}"):
            raise BadInput(
                f"Playhead signs in with Entra identities only: unset AZURE_STORAGE_{secret}. "
                f"The identity {_needs(url)}."
            )
    endpoint = endpoint_for(parts["host"].lower())
    try:
        system = _connect(endpoint, sign_in)
    except PlayheadError as error:
        raise PlayheadError(
            "cannot be read: ", *error.message, f"\nThe identity {_needs(url)}.", place=url
        ) from None
    return BlobFolder(url, system, parts["container"] + (parts["path"] or ""))


def endpoint_for(host: str) -> str:
    """Azure's endpoint for an account, or the one that the machine's settings name."""
    named = urlsplit(os.environ.get(_ENDPOINT, "").strip())
    if named.netloc.lower() == host:
        if named.scheme != "https" or named.query:
            raise BadInput(f"{_ENDPOINT}: must be written https://HOST:PORT, with no query.")
        return named.geturl()
    account = re.fullmatch(r"([a-z0-9-]+)\.(?:dfs|blob)\.(.+)", host)
    if not account or account[2] not in (*AZURE_DOMAINS, ONELAKE_DOMAIN):
        raise BadInput(
            f"{host} is not the address of an Azure storage account or of OneLake, so it gets "
            "no token. "
            f"If it is your private endpoint or gateway, set {_ENDPOINT}=https://{host}"
        )
    return f"https://{account[1]}.blob.{account[2]}"


@lru_cache(maxsize=16)  # adlfs keeps each one that is made, with its connections, until exit
def _connect(endpoint: str, sign_in: SignIn) -> _Blobs:
    return _Blobs(
        account_host=endpoint,
        credential=Tokens(sign_in, _SCOPE),
        anon=False,
        skip_instance_cache=True,
        use_listings_cache=False,
    )
