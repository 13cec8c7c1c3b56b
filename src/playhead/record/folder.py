"""A recording's folder. Its files are the truth, and the state only spares reading them again."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from playhead.core.durable import replace_file
from playhead.core.errors import BadInput, PlayheadError, Setting
from playhead.core.limits import MEGABYTE
from playhead.core.locks import lock_file
from playhead.core.recording import FORMAT, VERSION, FirstLine, Line, Meta
from playhead.record.appender import Appender
from playhead.record.lines import lines_of, play_time_of, play_times
from playhead.record.report import Loss
from playhead.targets.reader import Fetched

FILE_BYTES = 64 * MEGABYTE
_STATE, _LOCK = ".recorder.json", ".recorder.lock"
_ELSEWHERE = ("Name a new folder with ", Setting("output"), ".")
_LINE = msgspec.json.Decoder(Line)


class Topic(msgspec.Struct):
    positions: dict[str, int]  # by partition: the next offset to record
    file: str = ""  # the one that grows
    size: int = 0  # how much of it the positions account for
    # By partition: the offset and time of a recorded message, to know the partition again by.
    marks: dict[str, tuple[int, int]] = {}
    latest: dict[str, int] = {}  # by partition: the time at which its last message plays


class Run(msgspec.Struct):
    """The work of one command, which may take several processes."""

    limits: str = ""
    counted_from: int = 0
    seconds: float = 0
    is_over: bool = False
    losses: list[Loss] = []


class _Versioned(msgspec.Struct):
    version: int


class State(_Versioned):
    source: str
    since: str
    topics: dict[str, Topic] = {}
    files: int = 0
    count: int = 0
    run: Run = msgspec.field(default_factory=Run)
    earlier_losses: list[Loss] = []


@contextmanager
def claimed(path: Path, new: State) -> Iterator["Folder"]:
    """The folder, for this process alone. However the block ends, its files end in whole lines."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        words = f"cannot be made a folder: {error.strerror}. "
        raise BadInput(words, *_ELSEWHERE, place=str(path)) from None
    try:
        with lock_file(path / _LOCK), ThreadPoolExecutor(1, "playhead-write") as thread:
            folder = Folder(path, _saved_state(path) or new, Appender(thread))
            folder.recover()
            try:
                yield folder
            except BaseException:
                with suppress(OSError):
                    folder.recover()
                    folder.save()
                raise
            folder.save()
    except BlockingIOError:
        busy = "another recorder is writing here. Stop that one first, or name another folder."
        raise BadInput(busy, place=str(path)) from None
    except OSError as error:
        raise PlayheadError(
            f"cannot be written: {error.strerror}.\nWhat was recorded so far is intact. Make room "
            "or mend the folder, and run the same command again to go on.",
            place=str(error.filename or path),
        ) from None


def _saved_state(path: Path) -> State | None:
    if not (file := path / _STATE).exists():
        if any(not it.name.startswith(".") for it in path.iterdir()):
            raise BadInput("holds files that are no recording. ", *_ELSEWHERE, place=str(path))
        return None
    try:
        if msgspec.json.decode(text := file.read_bytes(), type=_Versioned).version != VERSION:
            raise BadInput("was written by a newer Playhead. Upgrade this one.", place=str(file))
        return msgspec.json.decode(text, type=State)
    except msgspec.DecodeError:
        raise BadInput("is damaged. ", *_ELSEWHERE, place=str(file)) from None


class Folder:
    def __init__(self, path: Path, state: State, appender: Appender) -> None:
        self.path, self.state = path, state
        self._saved = msgspec.json.encode(state)
        self._appender = appender

    def recover(self) -> None:
        """Take in the whole lines that were written after the last save, and cut off the rest."""
        self._appender.settle()
        saved = msgspec.json.decode(self._saved, type=State)
        saved.run, self.state = self.state.run, saved
        for topic in saved.topics.values():
            path = self.path / topic.file
            size = path.stat().st_size if path.is_file() else 0
            if size < topic.size:
                words = "is missing or cut short. Put it back, to go on with this recording. "
                raise BadInput(words, *_ELSEWHERE, place=str(path))
            if size > topic.size:
                self._take_in(topic)
                os.truncate(path, topic.size)
                self._appender.append(path, b"")  # so that the next save syncs it

    def _take_in(self, topic: Topic) -> None:
        with (self.path / topic.file).open("rb") as file, suppress(ValueError):
            file.seek(topic.size)
            for text in file:
                if not text.endswith(b"\n"):
                    break
                if topic.size:
                    line = _LINE.decode(text)
                    topic.positions[line.partition] = line.offset + 1
                    topic.latest[line.partition] = play_time_of(line)
                    self.state.count += 1
                else:
                    msgspec.json.decode(text, type=FirstLine)
                topic.size += len(text)

    def append(self, fetched: Fetched) -> Sequence[int]:
        """Return the times at which the messages will play."""
        name = fetched.partition.topic
        topic = self.state.topics[name]
        if not topic.file or topic.size >= FILE_BYTES:
            self._rotate(name, topic)
        if not topic.size:
            self._begin_file(name, topic)
        plays_at = play_times(fetched.times, topic.latest.get(fetched.partition.id))
        self._appender.append(self.path / topic.file, lines := lines_of(fetched, plays_at))
        topic.size += len(lines)
        topic.latest[fetched.partition.id] = plays_at[-1]
        topic.positions[fetched.partition.id] = fetched.offsets[-1] + 1
        topic.marks[fetched.partition.id] = fetched.offsets[-1], fetched.times[-1]
        self.state.count += len(fetched.offsets)
        return plays_at

    def _rotate(self, name: str, topic: Topic) -> None:
        """The state names a file before it exists, so that no file is ever unaccounted for."""
        self.state.files += 1
        topic.file = f"{self.state.files:06}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:80]}.ndjson"
        topic.size = 0
        self.save()

    def _begin_file(self, name: str, topic: Topic) -> None:
        """A replay never meets a file without its first line."""
        first = msgspec.json.encode(FirstLine(Meta(FORMAT, VERSION, name, self.state.source)))
        replace_file(self.path / topic.file, first + b"\n")
        topic.size = len(first) + 1

    def save(self) -> None:
        """The lines reach the disk before the state that counts them."""
        self._appender.sync()
        if self.state.topics:
            replace_file(self.path / _STATE, state := msgspec.json.encode(self.state))
            self._saved = state
