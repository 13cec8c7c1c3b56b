"""The `playhead` command."""

from playhead.cli.app import main

__all__ = ["main"]
