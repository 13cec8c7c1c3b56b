"""The hub in a process of its own, so that its work is not charged to the sender."""

import pickle
import subprocess
import sys
from pathlib import Path

from tests.standins.hub import Hub, HubAddress


class HubProcess(HubAddress):
    """Takes Hub's arguments, but only counts unless `count_only=False`.

    Reading an attribute (`count`, `sends`, `bytes`, `events`) fetches it from the process, which
    ends when this one does.
    """

    def __init__(self, *, count_only=True, **settings):
        self.process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            cwd=Path(__file__).parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._ask(settings | {"count_only": count_only})

    def __getattr__(self, name):
        value = self._ask(name)
        if isinstance(value, AttributeError):
            raise value
        return value

    def close(self):
        self.process.communicate()

    def _ask(self, question):
        _write(question, self.process.stdin)
        return pickle.load(self.process.stdout)


def _write(value, pipe):
    pickle.dump(value, pipe)
    pipe.flush()


def _serve(questions, answers):
    with Hub(**pickle.load(questions)) as hub:
        _write("ready", answers)
        while questions.peek(1):
            name = pickle.load(questions)
            _write(getattr(hub, name, AttributeError(name)), answers)


if __name__ == "__main__":
    _serve(sys.stdin.buffer, sys.stdout.buffer)
