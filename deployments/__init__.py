"""What Playhead puts into Prefect, and the local server and worker that `playhead up` runs."""
