"""The contract of every registered model, each ablation, and the examples of the docs."""

import pytest
import torch
from torch.testing import assert_close

from graph_ner.graphs.batch import Batch
from graph_ner.inference.predictor import predict_examples
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.inference.tree_providers import TrivialTreeProvider
from graph_ner.models.node_classifier import NodeClassifier
from graph_ner.models.taggers import SequentialTagger
from graph_ner.registry import MODELS
from graph_ner.runs.networks import load_network, save_model_metadata, save_weights
from graph_ner.runs.run_directory import ModelPaths
from graph_ner.spans import select_flat_spans
from tests.helpers.doc_examples import EXAMPLES, write_example_class
from tests.helpers.overfitting import OVERFIT_OPTIONS, create_sentence, overfit_model, predict_spans
from tests.helpers.samples import create_untrained_model

SENTENCES = [
    create_sentence(
        "(S (NP (NNP Ada) (NNP King)) (VP (VBD left) (NP (NNP Ulm))) (. .))",
        (0, 2, "PER"),
        (3, 4, "LOC"),
    ),
    create_sentence(
        "(S (NP (NP (NN Bank)) (PP (IN of) (NP (NNP Peru)))) (VP (VBD grew)))",
        (0, 3, "ORG"),
        (2, 3, "LOC"),
    ),
    create_sentence("(NP (DT the) (JJ old) (NNP New) (NNP York))", (2, 4, "LOC")),
    create_sentence("(S (NP (PRP it)) (VP (VBD rained)))"),
]
ONE_TOKEN = create_sentence("(NNP Ulm)", (0, 1, "LOC"))
LEXICONS = {"places": ["peru", "ulm"]}
INPUT_OPTIONS = ("tags", "words", "characters", "head_words", "sentence_mean")

CASES = [
    *({"model": model} for model in [*MODELS, *EXAMPLES]),
    *({option: False} for option in (*INPUT_OPTIONS, "siblings", "binarize")),
    {"directions": "up"},
    {"directions": "down"},
    {"trees": "right-branching"},
    {"trees": "balanced"},
    {"model": "tree-lstm", "schedule": "topo", "layers": 2},
    {"model": "gat", "hidden": 30, "directions": "up", "residual": False},
    {"model": "rgcn", "sibling_edges": True, "next_word_edges": True},
    {"model": "ggnn", "directions": "down", "sibling_edges": True, "next_word_edges": True},
    {"model": "brnn-plus", "tags": False, "head_words": False},
    {"model": "bilstm-cnn-crf", "tags": False, "words": False},
]


def get_representable_entities(model, example):
    entities = example.sentence.entities
    if isinstance(model, NodeClassifier):
        return {entity for entity in entities if entity[:2] in example.nodes.get_extents()}
    return set(select_flat_spans(entities) if isinstance(model, SequentialTagger) else entities)


def compute_gradients(model, sentences):
    with model.use_precision():
        loss = model.train()(Batch(prepare_examples(model, sentences)))
    names, parameters = zip(*model.named_parameters(), strict=True)
    # This also fails if a parameter is unused, which would stall data-parallel training.
    dense = [gradient.to_dense() for gradient in torch.autograd.grad(loss, parameters)]
    assert loss.isfinite() and all(gradient.isfinite().all() for gradient in dense)
    return dict(zip(names, dense, strict=True))


def score_proposals(model, sentences, **batching):
    model.eval()  # clears the word cache, whose rows may be rounded differently
    predictions = predict_examples(model, prepare_examples(model, sentences), **batching)
    return {(index, *s.span): s.score for index, p in enumerate(predictions) for s in p.proposals}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", CASES, ids=lambda c: " ".join(f"{k}={v}" for k, v in c.items()))
def test_contract(case, tmp_path, monkeypatch):
    options = (
        OVERFIT_OPTIONS
        | case
        | {"model": write_example_class(case.get("model", "brnn-cnn"), tmp_path)}
    )
    sentences = (
        TrivialTreeProvider(case["trees"]).apply(SENTENCES) if "trees" in case else SENTENCES
    )
    model = create_untrained_model(sentences, lexicons=LEXICONS, **options)
    zero_gradients = dict(model.named_parameters())
    for _ in range(20):  # brnn-plus trains on predicted trees in some steps only
        if zero_gradients:
            zero_gradients = {
                n: g
                for n, g in compute_gradients(model, sentences).items()
                if n in zero_gradients and not g.any()
            }
    assert list(zero_gradients) == []

    expected = [
        get_representable_entities(model, example) for example in prepare_examples(model, sentences)
    ]
    assert predict_spans(model, sentences) != expected
    overfit_model(model, sentences, expected)
    assert predict_spans(model, sentences) == expected

    batched_scores = score_proposals(model, [*sentences, ONE_TOKEN])
    assert all(0 < score <= 1 for score in batched_scores.values())
    assert_close(
        score_proposals(model, [*sentences, ONE_TOKEN], tokens_per_batch=1),
        batched_scores,
        atol=1e-5,
        rtol=0,
    )

    paths = ModelPaths(tmp_path, "model")
    save_model_metadata(paths, model)
    save_weights(paths, model)
    assert (
        score_proposals(
            load_network(paths, None, {"model": options["model"]}), [*sentences, ONE_TOKEN]
        )
        == batched_scores
    )

    monkeypatch.setattr("graph_ner.models.products.MIN_BF16_WIDTH", 1)  # these models are tiny
    bf16_model = load_network(paths, None, {"model": options["model"], "precision": "bf16"})
    bf16_scores = score_proposals(bf16_model, [*sentences, ONE_TOKEN])
    assert bf16_scores != batched_scores
    for span in bf16_scores.keys() & batched_scores.keys():
        assert bf16_scores[span] == pytest.approx(batched_scores[span], abs=0.05)
    assert all(span in bf16_scores for span, score in batched_scores.items() if score > 0.6)
    compute_gradients(bf16_model, sentences)
    for network in (model, bf16_model):
        compute_gradients(network, [ONE_TOKEN])
