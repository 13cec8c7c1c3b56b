"""What holds for the source as a whole."""

import ast
import re
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
MODULES = {
    ".".join([package, *path.relative_to(ROOT / folder).with_suffix("").parts]).removesuffix(
        ".__init__"
    ): (path, ast.parse(path.read_bytes()))
    for package, folder in PROJECT["tool"]["setuptools"]["package-dir"].items()
    for path in (ROOT / folder).rglob("*.py")
}
# Commands of other programs, and whole command lines, are the same in every shell.
COMMAND_LINE = re.compile(r"\baz role|playhead [a-z]+ --|prefect [a-z]+ ")


def imports_of(tree):
    """Lazy ones too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in MODULES else node.module


def normalised(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def test_no_import_makes_a_cycle():
    graph = {name: set(imports_of(tree)) & MODULES.keys() for name, (_, tree) in MODULES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_every_package_that_is_imported_is_declared():
    declared = {
        normalised(re.match(r"[\w.-]+", it)[0]) for it in PROJECT["project"]["dependencies"]
    }
    own = {"playhead", *sys.stdlib_module_names}
    providers, undeclared = packages_distributions(), set()
    for name in {name for _, tree in MODULES.values() for name in imports_of(tree)}:
        top, *inner = name.split(".")
        if top == "azure":  # one namespace, and a distribution for each service
            if not any(it.startswith(f"azure-{inner[0]}") for it in declared):
                undeclared.add(f"azure-{inner[0]}")
        elif top not in own and declared.isdisjoint(map(normalised, providers[top])):
            undeclared.add(top)
    assert undeclared == set()


def test_every_package_is_installed():
    packages = {name for name, (path, _) in MODULES.items() if path.name == "__init__.py"}
    assert packages == set(PROJECT["tool"]["setuptools"]["packages"])


def test_only_the_command_line_names_flags():
    from playhead.cli.app import all_commands

    flags = set(re.findall(r"--[a-z][a-z-]+", all_commands().generate_completion(shell="bash")))
    found = [
        f"{name}:{node.lineno}: {node.value}"
        for name, (_, tree) in MODULES.items()
        if not name.startswith("playhead.cli")
        for docstrings in [{id(it.value) for it in ast.walk(tree) if isinstance(it, ast.Expr)}]
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if id(node) not in docstrings and " " in node.value and not COMMAND_LINE.search(node.value)
        if flags.intersection(re.findall(r"--[a-z][a-z-]+", node.value))
    ]
    assert not found, "\n".join(found)
