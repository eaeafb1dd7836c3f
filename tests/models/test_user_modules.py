"""Importing a user's file: caching, sibling modules, and isolation from `sys.path`."""

import importlib.util
import pickle
import sys

import pytest

from graph_ner.errors import GraphNerError
from graph_ner.models.build import load_component_class

CELL_SOURCE = """
import eager_sibling
from graph_ner.models.cells import ReluCell

class UserCell(ReluCell):
    version = 1

    def create_payload(self):
        from lazy_sibling import Payload
        return Payload()
"""
SOURCES = {
    "user_cell": CELL_SOURCE,
    "eager_sibling": "def get_value():\n    import nested_sibling\n    return nested_sibling.VALUE",
    "lazy_sibling": "class Payload: ...",
    "nested_sibling": "VALUE = 7",
    "unrelated_sibling": "",
}


@pytest.fixture
def model_name(tmp_path):
    for name, source in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(source)
    yield f"{tmp_path / 'user_cell.py'}:UserCell"
    for name in SOURCES:
        sys.modules.pop(name, None)


def test_file_is_executed_again_only_after_an_edit(model_name, tmp_path):
    cell_class = load_component_class(model_name)
    assert load_component_class(model_name) is cell_class
    (tmp_path / "user_cell.py").write_text(CELL_SOURCE.replace("version = 1", "version = 2"))
    assert load_component_class(model_name).version == 2


def test_failed_import_is_not_cached(model_name, tmp_path):
    (tmp_path / "user_cell.py").write_text(CELL_SOURCE + "raise ValueError('invalid')")
    for _ in range(2):
        with pytest.raises(GraphNerError, match="ValueError: invalid"):
            load_component_class(model_name)


def test_siblings_are_importable_only_by_the_users_code(model_name):
    search_path = list(sys.path)
    cell = load_component_class(model_name)(hidden=4)
    assert type(cell.create_payload()).__module__ == "lazy_sibling"
    assert sys.modules["eager_sibling"].get_value() == 7
    assert sys.path == search_path
    assert importlib.util.find_spec("unrelated_sibling") is None


def test_instance_is_picklable_after_another_lookup(model_name):
    cell = load_component_class(model_name)(hidden=4)
    cell.payload = cell.create_payload()
    load_component_class(model_name)
    restored = pickle.loads(pickle.dumps(cell))
    assert (type(restored), type(restored.payload)) == (type(cell), type(cell.payload))
