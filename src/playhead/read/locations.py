"""The folder that a path or URL names. A store's libraries are imported only when it is used."""

import os
from pathlib import Path

from playhead.core.credentials import SignIn
from playhead.read.storage import Folder, LocalFolder

_AZURE_PROTOCOLS = {"abfs", "abfss", "az"}


def is_remote(location: str) -> bool:
    return "://" in location and not location.lower().startswith("file://")


def folder_at(location: str, sign_in: SignIn) -> Folder:
    if "://" not in location:
        return LocalFolder(Path(os.path.expanduser(location)))  # noqa: PTH111 - never raises
    protocols = [part.partition("://")[0].lower() for part in location.split("::")]
    if _AZURE_PROTOCOLS.isdisjoint(protocols):
        from playhead.read.remote import remote_folder

        return remote_folder(location, protocols)
    from playhead.read.blob_storage import blob_folder

    return blob_folder(location, sign_in)
