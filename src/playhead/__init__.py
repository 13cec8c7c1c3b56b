"""Replay recorded events as if they were happening now. The Python API is `playhead.api`."""
