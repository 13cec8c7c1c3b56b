"""Write the bundled scenarios."""

import argparse
from pathlib import Path

from tools.scenarios import cable, harbour, loitering, race, rendezvous

SCENARIOS = (cable, rendezvous, loitering, harbour, race)
BUNDLED = Path(__file__).parents[2] / "scenarios"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.scenarios", description=__doc__)
    parser.add_argument("--output", type=Path, default=BUNDLED, help="default: scenarios/")
    output = parser.parse_args().output
    for scenario in SCENARIOS:
        files = scenario.files()
        for name, content in files.items():
            path = output / scenario.ID / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        print(f"{scenario.ID}: {len(files)} files, {sum(map(len, files.values())):,} bytes")


if __name__ == "__main__":
    main()
