"""Options from PLAYHEAD_* variables and from .env."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, get_origin

import msgspec
from pydantic import create_model
from pydantic.fields import FieldInfo
from pydantic_settings import BaseSettings, SettingsConfigDict

from playhead.core.errors import BadInput
from playhead.core.secrets import refuse_shared_keys

# One value of these may hold commas of its own.
_NOT_SPLIT = ("where", "set", "header")


class _Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PLAYHEAD_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
    )

    cache_dir: str | None = None
    cache_gb: str | None = None
    blob_endpoint: str | None = None
    mask_key: str | None = None


def read_settings(fields: Mapping[str, FieldInfo]) -> dict[str, Any]:
    texts: dict[str, Any] = dict.fromkeys(fields, (str | None, None))
    try:
        values = create_model("Settings", __base__=_Settings, **texts)().model_dump(
            exclude_none=True
        )
    except UnicodeDecodeError:
        raise BadInput(".env: is not UTF-8 text. Save it as UTF-8.") from None
    refuse_shared_keys(values.values())
    for name in _Settings.model_fields.keys() & values.keys():
        # The engine reads these itself, and so do the workers that this process starts.
        os.environ[f"PLAYHEAD_{name.upper()}"] = values.pop(name)
    return {
        name: _values(name, text) if get_origin(fields[name].annotation) is list else text
        for name, text in values.items()
    }


def _values(name: str, text: str) -> list[str]:
    """Those of a repeatable option: a JSON array, or else with commas between them."""
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(text, type=list[str])
    return [text] if name in _NOT_SPLIT else [part.strip() for part in text.split(",")]
