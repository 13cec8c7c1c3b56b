"""Whether a replay to a file would work."""

import os
from pathlib import Path

from playhead.targets.base import Finding


def probe_file(path: Path) -> Finding:
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    is_right_kind = nearest.is_file() if nearest == path else nearest.is_dir()
    if not (is_right_kind and os.access(nearest, os.W_OK)):
        return Finding("Permission", "failed", f"{path} cannot be written. Name another output.")
    if nearest == path and path.stat().st_size:
        taken = f"{path} exists. A replay needs a new file, or the checkpoint of this one."
        return Finding("Permission", "failed", taken)
    return Finding("Permission", "ok", f"{path} can be written.")
