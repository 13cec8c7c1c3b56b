"""The progress line."""

from types import SimpleNamespace

import pytest

from playhead.cli import progress


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    return clock


def test_a_quick_check_after_a_long_send_says_nothing(clock, capsys):
    line = progress.Progress()
    clock.now = 60
    line.verifying(0)
    clock.now += 0.5
    line.verifying(4)
    assert capsys.readouterr().err == ""


def test_a_long_check_counts_events_only_once_it_has_some(clock, capsys):
    line = progress.Progress()
    for count in (0, 0, 1500):
        line.verifying(count)
        clock.now += 10
    assert capsys.readouterr().err == "Verifying\nVerifying: 1,500 events read back\n"
