"""Follows the tutorial in a shell. Each text block is part of what the block before it prints."""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs" / "tutorial.md"
FAILURES = {"meters.csv:2: no event time": 2, "meters.csv:3: missing": 1}


def test_the_tutorial_prints_what_it_says(tmp_path, broker):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    steps = re.findall(r"```sh\n(.*?)```(?:\s+```text\n(.*?)\n```)?", PAGE.read_text(), re.DOTALL)
    assert len(steps) == 8
    for commands, shown in steps:
        done = subprocess.run(
            ["bash", "-ec", commands.replace("localhost:9092", broker.bootstrap_servers)],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == FAILURES.get(shown, 0), done.stderr
        assert shown in done.stdout + done.stderr
