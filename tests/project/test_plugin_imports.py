import ast
from graphlib import TopologicalSorter
from pathlib import Path

PLUGIN = Path(__file__).parents[2] / "pytest_mono3d/plugin"


def test_the_plugins_files_import_in_no_circle():
    imported = {
        path.stem: {
            node.module or "__init__"
            for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.ImportFrom) and node.level == 1
        }
        for path in PLUGIN.glob("*.py")
    }
    assert set(TopologicalSorter(imported).static_order()) == set(imported)
