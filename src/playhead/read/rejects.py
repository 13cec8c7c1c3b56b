"""The file that keeps the bad records which were left out."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from playhead.core.errors import BadInput
from playhead.read.tape_builder import SourceTape

_OPENING = b'{"place":'
_OWNER_ONLY = 0o600


def write_rejects(tapes: Sequence[SourceTape], path: Path) -> None:
    try:
        if path.is_file():
            with path.open("rb") as earlier:
                if earlier.read(len(_OPENING)) not in (_OPENING, b""):
                    cause = f"{path} holds something else. Name another file."
                    raise BadInput(cause, option="rejects")
            path.chmod(_OWNER_ONLY)
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, _OWNER_ONLY)) as out:
            for source in tapes:
                for reject in source.tape.rejects():
                    place = source.place(reject.place)
                    entry = {"place": place, "reason": reject.reason, "record": reject.record}
                    out.write(msgspec.json.encode(entry) + b"\n")
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}.", option="rejects") from None
