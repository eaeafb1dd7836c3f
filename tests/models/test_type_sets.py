"""Spans with several types: training, decoding, scoring and views."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

import graph_ner
from graph_ner.cli import main
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.inference.predictor import predict_examples
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.inference.proposals import build_membership, propose_types, sum_by_label
from graph_ner.models.heads.span_scorer import enumerate_spans
from graph_ner.models.model import Model, SpanScores
from graph_ner.scoring.calibration import Calibration, apply_calibration
from graph_ner.scoring.coverage import compute_recall_ceiling
from graph_ner.scoring.decoding import Decoding, decode_proposals
from graph_ner.scoring.error_causes import classify_errors
from graph_ner.scoring.scores import score_predictions
from graph_ner.spans import ScoredSpan
from graph_ner.utils.terminal import create_console
from graph_ner.viz.console import print_sentence
from graph_ner.viz.label_boxes import create_node_boxes
from graph_ner.viz.network import to_networkx
from graph_ner.viz.sentence_view import SentenceView
from tests.helpers.factories import create_multi_type_prediction, create_token_prediction
from tests.helpers.overfitting import OVERFIT_OPTIONS, create_sentence, overfit_model, predict_spans
from tests.helpers.samples import TINY_OPTIONS, create_untrained_model

SENTENCES = [
    create_sentence(
        "(S (NP (NNP Ada)) (VP (VBD left) (NP (NNP Ulm) (NNP Bank))))",
        (0, 1, "PER"),
        (2, 4, "ORG"),
        (2, 4, "LOC"),
    ),
    create_sentence(
        "(S (NP (NNP Acme)) (VP (VBD left) (NP (NNP Peru))))", (0, 1, "ORG"), (2, 3, "LOC")
    ),
]
GOLD = [set(example.entities) for example in SENTENCES]
VOCABULARY = Vocabulary.build(SENTENCES)


@pytest.mark.parametrize(
    "name", ["brnn-cnn", "gcn", "brnn-plus", "joint-parser", "span", "sequential", "bilstm-cnn-crf"]
)
def test_every_model_family_learns_both_types(name):
    model = create_untrained_model(SENTENCES, model=name, **OVERFIT_OPTIONS)
    overfit_model(model, SENTENCES, GOLD)
    for mode in ("nested", "flat", "per-type"):
        model.config = model.config.replace(decode=mode)
        assert predict_spans(model, SENTENCES) == GOLD
    predictions = predict_examples(model, prepare_examples(model, SENTENCES))
    assert (
        compute_recall_ceiling(predictions)
        == score_predictions(predictions, outermost_only=True).total.recall
        == 100
    )
    assert score_predictions(predictions, outermost_only=True).total.gold == 5
    first = predictions[0]
    assert first.labels == ("(none)", "LOC", "ORG", "PER")
    if first.nodes is not None:
        assert first.probabilities.shape == (len(first.nodes), 4)
        for entity in first.entities:
            column = first.labels.index(entity.label)
            assert first.probabilities[entity.node, column] == pytest.approx(entity.score)


def test_a_saved_run_predicts_and_evaluates_both_types(tmp_path, capsys):
    text, spans = "Ada joined Ulm Bank.", [[0, 3, "PER"], [11, 19, "LOC"], [11, 19, "ORG"]]
    data, run = tmp_path / "data.jsonl", tmp_path / "run"
    data.write_text((json.dumps({"text": text, "label": spans}) + "\n") * 16)
    options = {"model": "span", "tags": False, "epochs": 8, "batch_size": 2, "learning_rate": 0.02}
    graph_ner.train(train=str(data), dev=str(data), out=run, **TINY_OPTIONS | options)
    assert sorted(map(list, graph_ner.load(run)(text).spans)) == spans
    capsys.readouterr()
    assert main(["--mode", "evaluate", "--run", str(run), "--split", "dev", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["f1"] == report["recall_ceiling"] == report["outermost"]["f1"] == 100


def test_only_type_sets_of_the_training_data_add_classes():
    assert VOCABULARY.classes == ((), ("LOC",), ("ORG",), ("PER",), ("LOC", "ORG"))
    assert Vocabulary.build(SENTENCES[1:]).classes == ((), ("LOC",), ("ORG",))


def test_a_format_1_vocabulary_trains_on_the_first_type():
    fields = VOCABULARY.model_dump(exclude={"type_sets", "inner_types"})
    model = create_untrained_model(SENTENCES, model="span")
    model = type(model)(config=model.config, vocabulary=Vocabulary(**fields), vectors=None)
    gold = model.get_gold_classes(
        Batch(prepare_examples(model, SENTENCES)), np.array([2]), np.array([4])
    )
    assert [model.vocabulary.classes[index] for index in gold] == [("ORG",)]
    assert model.spans.output.bias.shape == (4,)


@pytest.mark.parametrize(
    ("row", "threshold", "expected"),
    [
        ([0.25, 0.1, 0.2, 0.05, 0.4], 0.3, {"LOC": 0.5, "ORG": 0.6}),
        ([0.25, 0.1, 0.2, 0.05, 0.4], 0.55, {"ORG": 0.6}),
        ([0.4, 0.05, 0.2, 0.05, 0.3], None, {"ORG": 0.5}),
        # Uncertainty between two types is no prediction of both.
        ([0.1, 0.4, 0.45, 0.05, 0.0], 0.3, {"ORG": 0.45}),
        ([0.8, 0.05, 0.05, 0.05, 0.05], None, {}),
    ],
)
def test_a_type_is_scored_by_the_sum_of_its_classes(row, threshold, expected):
    probabilities, membership = np.array([row]), build_membership(VOCABULARY)
    _, labels, scores = propose_types(probabilities, membership, threshold)
    names = [VOCABULARY.labels[label] for label in labels]
    assert dict(zip(names, scores, strict=True)) == pytest.approx(expected)
    assert sum_by_label(probabilities, membership)[0, 1] == pytest.approx(row[1] + row[4])


@pytest.mark.parametrize("mode", ["flat", "nested", "per-type"])
def test_decoding_keeps_the_types_of_one_node_of_a_unary_chain(mode):
    second, first = ScoredSpan(0, 2, "A", 0.6, 1), ScoredSpan(0, 2, "B", 0.9, 1)
    proposals = [second, first, ScoredSpan(0, 2, "C", 0.7, 2), ScoredSpan(0, 2, "A", 0.5, 2)]
    for threshold in (None, 0.3):
        decoding = Decoding(mode, has_type_sets=True)
        assert decode_proposals(proposals, decoding, threshold=threshold) == [first, second]


def test_recalibration_applies_the_threshold_to_each_type():
    spans = [ScoredSpan(0, 1, "A", 0.9), ScoredSpan(0, 1, "B", 0.4)]
    predictions = [replace(create_token_prediction(["w"]), proposals=spans)]
    decoding = Decoding("flat", has_type_sets=True)
    assert apply_calibration(predictions, Calibration(0.3), decoding)[0].entities == spans
    assert apply_calibration(predictions, Calibration(0.5), decoding)[0].entities == spans[:1]


class LabelModel(Model):
    """A user's model with one column for each of `vocabulary.labels`."""

    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.table = torch.nn.Parameter(torch.zeros(12, len(self.vocabulary.labels)))

    def forward(self, batch):
        return self.compute_span_loss(batch, *enumerate_spans(batch, 2), self.table)

    def score(self, batch):
        return SpanScores(batch, *enumerate_spans(batch, 2), self.table.softmax(dim=1))


def test_a_model_over_labels_learns_the_first_type_and_has_a_lower_ceiling():
    model = LabelModel(
        config=create_untrained_model(SENTENCES).config, vocabulary=VOCABULARY, vectors=None
    )
    examples = prepare_examples(model, SENTENCES[::-1])  # in the order of `predict`: shortest first
    model(Batch(examples)).backward()
    model.table.data -= 10 * model.table.grad
    predictions = predict_examples(model, examples)
    assert [entity.label for entity in predictions[1].entities] == ["PER", "ORG"]
    assert score_predictions(predictions).total.recall == compute_recall_ceiling(predictions) == 80


def test_each_type_of_a_span_has_its_own_outcome():
    prediction = create_token_prediction(["w"], [(0, 1, "A"), (0, 1, "B")], [(0, 1, "A")])
    assert [outcome[2:4] for outcome in classify_errors(prediction)] == [
        ("A", "correct"),
        ("B", "missed"),
    ]


def test_views_show_every_type_of_a_node(capsys):
    prediction = create_multi_type_prediction()
    scene, node = SentenceView.from_prediction(prediction), prediction.entities[0].node
    print_sentence(create_console(), scene, 0)
    assert "[LOC 0.75 ✓] [ORG 0.75 ✓] [PER 0.75, dropped]" in capsys.readouterr().out
    box = create_node_boxes(scene)[node]
    assert [text for text, _ in box.lines] == ["NP", "LOC 0.75", "ORG 0.75", "PER 0.75"]
    assert box.struck_count == 1
    predicted_types = dict(to_networkx(prediction).nodes(data="predicted")).values()
    assert sorted(filter(None, predicted_types)) == ["LOC", "ORG"]
