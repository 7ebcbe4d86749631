"""Imports flow one way, in the order of the table in docs/architecture.md."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "pytest_mono3d"


def imports():
    """Each (importing layer, imported module)."""
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((parts[1], alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield (
                    parts[1],
                    resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1])),
                )


def test_a_layer_imports_only_those_above_it():
    rows = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs/architecture.md").read_text())
    level = {name: index for index, row in enumerate(rows) for name in re.findall(r"\w+", row)}
    edges = {
        (layer, module.split(".")[1])
        for layer, module in imports()
        if module.startswith("pytest_mono3d.") and not layer.startswith("__")
    }
    assert len(edges) > 30
    assert [edge for edge in edges if level[edge[0]] < level[edge[1]]] == []
    assert not edges & {("plugin", "cli"), ("cli", "plugin")}


def test_only_the_plugin_knows_pytest():
    assert {layer for layer, module in imports() if module in ("pytest", "syrupy")} == {"plugin"}
