"""What import-linter's layers do not check."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SOURCES = sorted((ROOT / "memloop").rglob("*.py"))


def test_no_modules_import_each_other_even_late():
    grimp = pytest.importorskip("grimp", exc_type=ImportError)
    graph = grimp.build_graph("memloop", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_no_class_name_has_two_meanings():
    nodes = (node for path in SOURCES for node in ast.walk(ast.parse(path.read_bytes())))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_the_files_that_the_architecture_page_names_exist():
    named = re.findall(r"`([\w/]+(?:\.py|/))`", (ROOT / "references/architecture.md").read_text())
    assert named and [name for name in named if not (ROOT / "memloop" / name).exists()] == []
