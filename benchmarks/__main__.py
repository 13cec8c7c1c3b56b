"""Runs the suites that are named, or all of them, and prints the table."""

import argparse
import importlib
import os
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Bench, Row
from benchmarks.results import chart, table
from tests.standins.guard import safe_environment
from tests.standins.identity import Identity

ROOT = Path(__file__).parent.parent
# Each is a module here with a function `measure(bench)` that yields rows.
SUITES = (
    "stdout",
    "network",
    "punctuality",
    "memory",
    "formats",
    "layouts",
    "shape",
    "load_test",
    "kafka",
    "messages",
    "verify",
    "flows",
    "console",
    "wide",
)


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--data", type=Path, default=ROOT / "build" / "bench", help="needs 25 GB")
    arguments = parser.parse_args()
    arguments.data.mkdir(parents=True, exist_ok=True)
    rows: list[Row] = []
    with closing(Identity()) as identity, TemporaryDirectory(dir=arguments.data) as scratch:
        environment = safe_environment(identity, Path(scratch))
        # An installed package has its bytecode, and its output is buffered.
        for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"):
            environment.pop(name, None)
        os.environ.clear()
        os.environ.update(environment)
        bench = Bench(arguments.data.absolute(), environment, arguments.repeats)
        for suite in arguments.suites or SUITES:
            for row in importlib.import_module(f"benchmarks.{suite}").measure(bench):
                print(table([row]).splitlines()[-1], file=sys.stderr)
                rows.append(row)
            bench.empty_cache()
    print(table(rows))
    if not arguments.suites:
        (ROOT / "docs" / "performance.svg").write_text(chart(rows), encoding="utf-8")
    return 0 if all(row.reaches(row.must) for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
