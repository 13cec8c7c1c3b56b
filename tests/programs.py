"""Finds the programs that tests need. Without one a test skips, but fails in CI."""

import os
import shutil
from pathlib import Path

import pytest


def _missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    return shutil.which(name) or _missing(f"{name} is not on PATH")


def node_and_package(name):
    """The path of node, and the folder of a package in tests/package.json."""
    folder = Path(__file__).with_name("node_modules") / name
    if not folder.is_dir():
        _missing(f"needs {name}: npm install --prefix tests --no-package-lock")
    return program("node"), folder
