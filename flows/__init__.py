"""The Prefect flows: replay, laps, backfill with its slices, and rerun-failed."""
