"""Playhead beside what a user would pick instead. Run all of it with `python -m benchmarks`."""
