"""The tape: any input as ready-made event bytes on disk, in sorted runs, with an index."""
