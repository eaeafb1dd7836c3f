"""Which tree source serves training, dev and raw text."""

import pytest

from graph_ner.config import Config
from graph_ner.corpora.corpus import Corpus
from graph_ner.errors import GraphNerError
from graph_ner.inference.tree_providers import SpacyTreeProvider
from graph_ner.inference.tree_resolver import TrainingTrees, TreeResolver
from graph_ner.models.build import get_model_class

SPACY, BUILTIN, BALANCED = "spacy:model", "builtin", "balanced"


def select_trees(corpus_trees, **options):
    config = Config(**options)
    model_class = get_model_class(config.model)
    resolver = TreeResolver("en", model_parses=model_class.parses)
    return resolver.select_for_training(config, Corpus("corpus", {}, corpus_trees), model_class)


@pytest.mark.parametrize(
    ("corpus_trees", "options", "expected"),
    [
        ("gold", {}, ("gold", None, None, None, BUILTIN, True)),
        ("gold", {"parser": False}, ("gold", None, None, None, None, False)),
        ("corpus", {"trees": BUILTIN}, (BUILTIN, "corpus", BUILTIN, BUILTIN, BUILTIN, True)),
        ("corpus", {"trees": BALANCED}, (BALANCED, None, BALANCED, BALANCED, BUILTIN, True)),
        (None, {"trees": BALANCED}, (BALANCED, None, BALANCED, BALANCED, BALANCED, False)),
        (None, {}, (SPACY, "spacy", None, None, SPACY, False)),
        (None, {"model": "brnn-plus"}, (SPACY, "spacy", None, BUILTIN, BUILTIN, False)),
        (
            "corpus",
            {"model": "brnn-plus", "trees": BUILTIN},
            (BUILTIN, "corpus", None, BUILTIN, BUILTIN, False),
        ),
        (
            "corpus",
            {"model": "joint-parser", "trees": BUILTIN},
            ("corpus", None, None, None, BUILTIN, False),
        ),
        (None, {"model": "span", "tags": False}, ()),
    ],
)
def test_training_sources(corpus_trees, options, expected, monkeypatch):
    monkeypatch.setattr(SpacyTreeProvider, "name", SPACY)
    assert select_trees(corpus_trees, **options) == TrainingTrees(*expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trees": "corpus"}, "has no trees of its own"),
        ({"trees": "balancd"}, "Did you mean 'balanced'"),
        ({"trees": BUILTIN, "parser": False}, "--no-parser"),
    ],
)
def test_an_impossible_source_is_rejected(options, message):
    with pytest.raises(GraphNerError, match=message):
        select_trees(None, **options)
