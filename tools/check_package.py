"""Checks types and imports in the package as installed, where flows/ lies inside playhead/."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parent.parent
CONFIG = ROOT / "pyproject.toml"
CHECKS = [
    ["mypy", "--config-file", CONFIG, "--cache-dir", ROOT / ".mypy_cache", "playhead"],
    ["lint-imports", CONFIG, "--no-cache"],
]


def main() -> int:
    project = tomllib.loads(CONFIG.read_text(encoding="utf-8"))
    programs = Path(sys.executable).parent
    with TemporaryDirectory() as scratch:
        for package, folder in project["tool"]["setuptools"]["package-dir"].items():
            shutil.copytree(ROOT / folder, Path(scratch, *package.split(".")))
        return max(
            subprocess.call([programs / name, *arguments], cwd=scratch)
            for name, *arguments in CHECKS
        )


if __name__ == "__main__":
    sys.exit(main())
