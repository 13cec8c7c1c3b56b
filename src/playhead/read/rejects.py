"""The file that keeps the records which `--on-bad-record skip` left out."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from playhead.core.errors import BadInput
from playhead.read.tape_builder import SourceTape

_OPENING = b'{"place":'


def write_rejects(tapes: Sequence[SourceTape], path: Path) -> None:
    try:
        if path.is_file():
            with path.open("rb") as earlier:
                if earlier.read(len(_OPENING)) not in (_OPENING, b""):
                    raise BadInput(f"--rejects: {path} holds something else. Name another file.")
        with path.open("wb") as out:
            for recording in tapes:
                for reject in recording.tape.rejects():
                    place = recording.place(reject.place)
                    entry = {"place": place, "reason": reject.reason, "record": reject.record}
                    out.write(msgspec.json.encode(entry) + b"\n")
    except OSError as error:
        raise BadInput(f"--rejects: {path} cannot be written: {error.strerror}.") from None
