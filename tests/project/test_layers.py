"""The package is built as docs/architecture.md says."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

from ..engine.test_toy_measure import MEASURE
from ..inputs.test_toy_reader import READER

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/architecture.md").read_text()
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "pytest_mono3d").rglob("*.py")
}


def imported_by(module):
    """Imports inside functions and for type checks count too."""
    path = MODULES[module]
    package = ".".join(path.parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for name in (f"{source}.{alias.name}" for alias in node.names):
                yield name if name in MODULES else source


#: The package's own `__init__` only names what users import.
IMPORTS = {
    module: set(imported_by(module))
    for module in MODULES
    if module not in ("pytest_mono3d", "pytest_mono3d.__main__")
}


def layer(module):
    return module.split(".")[1]


def test_a_layer_imports_only_those_above_it():
    rows = re.findall(r"(?m)^\| (`.*?) \|", PAGE)
    level = {name: index for index, row in enumerate(rows) for name in re.findall(r"\w+", row)}
    assert set(level) == set(map(layer, IMPORTS))
    edges = [(module, other) for module in IMPORTS for other in IMPORTS[module] & IMPORTS.keys()]
    assert len(edges) > 500
    assert [(a, b) for a, b in edges if level[layer(a)] < level[layer(b)]] == []
    assert [edge for edge in edges if set(map(layer, edge)) == {"plugin", "cli"}] == []


def test_no_modules_import_each_other_in_a_circle():
    assert set(TopologicalSorter(IMPORTS).static_order()) >= set(IMPORTS)


def test_no_module_name_repeats():
    uses = Counter(module.rpartition(".")[2] for module in MODULES)
    assert [name for name, count in uses.items() if count > 1] == []


def test_only_the_plugin_knows_pytest():
    knowing = [m for m in IMPORTS if any(re.match(r"(_?pytest|syrupy)\b", i) for i in IMPORTS[m])]
    assert set(map(layer, knowing)) == {"plugin"}


def test_the_page_shows_the_tested_examples_and_names_files_that_exist():
    assert MEASURE.strip() in PAGE
    assert READER.strip() in PAGE
    named = re.findall(r"`(\w+/\w+\.py)`", PAGE)
    assert named
    assert [name for name in named if not (ROOT / "pytest_mono3d" / name).exists()] == []
