"""The Prefect flows: replay, laps, backfill with its slices, record and rerun-failed."""
