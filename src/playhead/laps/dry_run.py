"""The target of a dry run."""

from playhead.targets.base import Opening, Sink
from playhead.targets.stdout.target import StdoutTarget, open_stdout


class DryRunTarget(StdoutTarget):
    """A line of text per lap, on standard output."""

    @property
    def address(self) -> str:
        return "the dry run"

    def open(self, opening: Opening) -> Sink:
        from playhead.laps.dry_run_sink import DryRunSink

        return DryRunSink(open_stdout(), self.address)
