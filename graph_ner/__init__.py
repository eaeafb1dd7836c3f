"""Named-entity recognition on constituency trees: `graph_ner.train` and `graph_ner.load`."""

import os
from typing import TYPE_CHECKING, Any

from graph_ner.errors import GraphNerError
from graph_ner.utils.gc_control import pause_gc

if TYPE_CHECKING:
    from graph_ner.inference.tagger import load
    from graph_ner.training.api import train

__all__ = ["GraphNerError", "load", "train"]

# Without this, importing DGL prints a notice and writes to the home directory.
os.environ.setdefault("DGLBACKEND", "pytorch")


def __getattr__(name: str) -> Any:
    """Import torch only when it is needed."""
    from importlib import import_module

    modules = {"load": "graph_ner.inference.tagger", "train": "graph_ner.training.api"}
    if name not in modules:
        raise AttributeError(f"module 'graph_ner' has no attribute {name!r}")
    with pause_gc():
        return getattr(import_module(modules[name]), name)
