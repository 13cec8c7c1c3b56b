"""Installs the loopback guard in every Python process that has this folder on PYTHONPATH."""

import os
import sys

# guard.py is run by its path: the repository need not be importable, and pathlib is slow to load.
_path = os.path.join(os.path.dirname(__file__), "..", "guard.py")  # noqa: PTH118, PTH120
_guard = {"__file__": _path}
with open(_path, "rb") as _source:  # noqa: PTH123
    exec(compile(_source.read(), _path, "exec"), _guard)
sys.addaudithook(_guard["refuse_other_hosts"])
