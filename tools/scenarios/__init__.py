"""The seeded generator of the bundled scenarios: `python -m tools.scenarios`."""
