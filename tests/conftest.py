import os

import pytest

import graph_ner
from tests.helpers.samples import TINY_OPTIONS, write_corpus

# Test workers inherit this. Idle torch threads would compete with the other worker.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRAPH_NER_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory):
    """60, 20 and 20 sentences of the shipped sample."""
    return write_corpus(tmp_path_factory.mktemp("small"))


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """A small BRNN-CNN with its parser, trained on the sample. Tests must not change it."""
    directory = tmp_path_factory.mktemp("runs") / "tiny"
    options = TINY_OPTIONS | {"hidden": 48, "epochs": 4, "parser_epochs": 3, "learning_rate": 6e-3}
    graph_ner.train(out=directory, **options | {"parser": True})
    return directory
