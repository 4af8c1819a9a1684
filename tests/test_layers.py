import ast
from graphlib import TopologicalSorter
from pathlib import Path

import jaxmap

ROOT = Path(jaxmap.__file__).parent
# Lowest first. docs/architecture.md shows the same order.
LAYERS = """
    errors runtime genetics formats sampler graph grouping inference results report simulation api cli __main__
""".split()  # noqa: SIM905


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(path): path for path in ROOT.rglob("*.py") if path != ROOT / "__init__.py"}


def imported_by(path):
    """Wherever the import stands, even inside a function."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "jaxmap":
            for alias in node.names:
                whole = f"{node.module}.{alias.name}".removeprefix("jaxmap.")
                yield from [name for name in (whole, whole.rpartition(".")[0]) if name in MODULES][:1]


def test_no_folder_imports_a_higher_one():
    def height(module):
        return LAYERS.index(module.split(".")[0])

    imports = [(name, other) for name, path in MODULES.items() for other in imported_by(path)]
    assert len(imports) > len(MODULES)
    assert [(name, other) for name, other in imports if height(other) > height(name)] == []


def test_no_modules_import_each_other():
    order = TopologicalSorter({name: set(imported_by(path)) for name, path in MODULES.items()}).static_order()
    assert set(order) == set(MODULES)
