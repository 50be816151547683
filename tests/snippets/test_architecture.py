import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def imports(package):
    """Yield each module of a package with each module of ours that it imports."""
    for file in package.rglob("*.py"):
        module = ".".join(file.relative_to(package.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith(
                ("docwire", "annotated_agents")
            ):
                yield module, node.module


@pytest.mark.parametrize(
    "package",
    [ROOT / "harness/docwire", ROOT / "snippets/annotated_agents"],
    ids=lambda path: path.name,
)
@pytest.mark.parametrize("depth", [2, 3], ids=["folders", "their parts"])
def test_imports_run_one_way_and_stay_inside_the_distribution(package, depth):
    graph = {}
    for pair in imports(package):
        importer, imported = (".".join(each.split(".")[:depth]) for each in pair)
        assert imported.startswith(package.name)
        graph.setdefault(importer, set()).update({imported} - {importer})

    assert len(list(TopologicalSorter(graph).static_order())) > 5
