"""No module of the Python package imports itself, however indirectly."""

import ast
import graphlib
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "bindings" / "python" / "mxautograd"


def imports_by_module(package):
    """Counts every import statement: inside functions, under TYPE_CHECKING and in the stubs of C modules too."""
    paths = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in [*package.glob("*.pyi"), *package.rglob("*.py")]
    }
    graph = {}
    for module, path in paths.items():
        folder = path.relative_to(package.parent).parts[:-1]
        graph[module] = imported = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = folder[: len(folder) + 1 - node.level] if node.level else ()
                source = ".".join(filter(None, [*base, node.module]))
                members = (f"{source}.{alias.name}" for alias in node.names)
                imported.update(member if member in paths else source for member in members)
    return graph


def test_there_is_no_import_circle():
    graph = imports_by_module(PACKAGE)
    assert "mxautograd._handles" in graph["mxautograd.ndarray.ndarray"]
    graphlib.TopologicalSorter(graph).prepare()


def test_a_circle_through_a_function_is_found(tmp_path):
    (tmp_path / "a.py").write_text("from . import b")
    (tmp_path / "b.py").write_text("def late():\n    from .a import something")
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(imports_by_module(tmp_path)).prepare()
