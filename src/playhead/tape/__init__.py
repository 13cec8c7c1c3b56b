"""The tape: an index of a file's events in sorted runs, over its own bytes or converted ones."""
