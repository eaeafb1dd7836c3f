"""The layers of the package: permitted import directions, and which modules may load torch."""

import ast
import subprocess
import sys
from importlib.util import resolve_name

import pytest

from tests.helpers.paths import PROJECT_ROOT

TOP_LEVEL = "the top-level modules"
# A module may import from its own layer and from those after it.
LAYERS = [
    {"cli", "__main__", "spacy_component", "spacy_annotations"},
    {"experiments"},
    {"training"},
    {"teaching"},
    {"inference"},
    {"runs"},
    {"viz"},
    {"models"},
    {"graphs"},
    {"corpora"},
    {"text"},
    {"scoring", "trees", TOP_LEVEL},
    {"utils"},
    {"errors", "limits"},
]
LAYER_INDICES = {component: index for index, layer in enumerate(LAYERS) for component in layer}
# What `graph_ner/__init__.py` exports lazily. Using one counts as importing its subpackage.
LAZY_EXPORTS = {"graph_ner.load": "graph_ner.inference", "graph_ner.train": "graph_ner.training"}
TORCH_FREE_COMPONENTS = ["corpora", "scoring", "text", "trees", "utils", "viz"]


def find_imports(source, package):
    """Return every dotted name that `source`, a module of `package`, imports in any scope."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names.update([module, *(f"{module}.{alias.name}" for alias in node.names)])
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "graph_ner":
            names.add(f"graph_ner.{node.attr}")
    return {LAZY_EXPORTS.get(name, name) for name in names}


def get_component(name):
    component = [*name.split("."), ""][1]
    return component if component in LAYER_INDICES else TOP_LEVEL


def get_top_level_package(name):
    return name.partition(".")[0]


@pytest.fixture(scope="module")
def imports():
    imports_by_module = {}
    for file in (PROJECT_ROOT / "graph_ner").rglob("*.py"):
        *package, stem = file.relative_to(PROJECT_ROOT).with_suffix("").parts
        module = ".".join(package if stem == "__init__" else [*package, stem])
        imports_by_module[module] = find_imports(file.read_bytes(), ".".join(package))
    imports_by_module["graph_ner"] = {
        name for name in imports_by_module["graph_ner"] if not is_lazy_export(name)
    }
    return imports_by_module


def is_lazy_export(name):
    return any(name.startswith(f"{home}.") for home in LAZY_EXPORTS.values())


@pytest.mark.parametrize(
    ("source", "component"),
    [
        ("import graph_ner.models.cells", "models"),
        ("from graph_ner import models", "models"),
        ("from ..models import cells", "models"),
        ("def later():\n    from graph_ner.models.cells import Cell", "models"),
        ("from graph_ner import train", "training"),
        ("import graph_ner\ngraph_ner.load('run')", "inference"),
    ],
)
def test_every_import_form_is_detected(source, component):
    assert component in map(get_component, find_imports(source, "graph_ner.trees"))


def test_every_subpackage_has_a_layer():
    directories = {file.parent.name for file in (PROJECT_ROOT / "graph_ner").glob("*/*.py")}
    assert directories - LAYER_INDICES.keys() == set()


def test_no_module_imports_from_a_higher_layer(imports):
    violations = [
        f"{module} imports {name}"
        for module, names in imports.items()
        for name in names
        if get_top_level_package(name) == "graph_ner"
        and LAYER_INDICES[get_component(name)] < LAYER_INDICES[get_component(module)]
    ]
    assert violations == []


def test_package_imports_only_modules_that_are_in_the_wheel(imports):
    unpackaged = {"data_prep", "benchmarks", "tests"}
    assert [
        module
        for module, names in imports.items()
        if unpackaged & {*map(get_top_level_package, names)}
    ] == []


@pytest.mark.parametrize("component", TORCH_FREE_COMPONENTS)
def test_torch_free_components_import_neither_torch_nor_dgl(imports, component):
    reachable = {module for module in imports if get_component(module) == component}
    assert reachable
    while (
        frontier := {name for module in reachable for name in imports.get(module, ())} - reachable
    ):
        reachable |= frontier
    violations = [
        f"{module} imports {name}"
        for module in reachable
        for name in imports.get(module, ())
        if get_top_level_package(name) in {"torch", "dgl"}
    ]
    assert violations == []


HELP_SCRIPT = """
import contextlib, io, sys
from graph_ner.cli import MODES, main

for mode in MODES:
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.suppress(SystemExit):
        main(["--mode", mode, "--help"])
    assert f"--mode {mode} [options]" in output.getvalue(), f"--mode {mode} showed no help"
    loaded = {"torch", "dgl", "spacy"} & sys.modules.keys()
    assert not loaded, f"--mode {mode} --help imports {loaded}"
"""


def test_help_imports_neither_torch_nor_spacy():
    command = [sys.executable, "-c", HELP_SCRIPT]
    result = subprocess.run(command, cwd=PROJECT_ROOT, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
