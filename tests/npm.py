"""Finds the packages of tests/package.json."""

import os
import shutil
from pathlib import Path

import pytest


def node_and_package(name):
    """The path of node, and the package's folder. Without them a test skips, but fails in CI."""
    node, folder = shutil.which("node"), Path(__file__).with_name("node_modules") / name
    if not (node and folder.is_dir()):
        reason = f"needs node and {name}: npm install --prefix tests --no-package-lock"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return node, folder
