"""Overfitting a model to a few sentences, without a run directory."""

from graph_ner.graphs.batch import Batch
from graph_ner.inference.predictor import predict_examples
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.sentence import Sentence
from graph_ner.spans import Span
from graph_ner.training.optimizer import Optimizer, compute_rate_factor
from graph_ner.trees.brackets import read_tree

OVERFIT_OPTIONS = {
    "hidden": 32,
    "tree_hidden": 8,
    "dropout": 0,
    "word_dropout": 0,
    "learning_rate": 5e-3,
}
MAX_STEPS = 150


def create_sentence(brackets, *entities):
    tokens, tree = read_tree(brackets)
    return Sentence(tokens, tuple(Span(*entity) for entity in entities), tree)


def predict_spans(model, sentences):
    return [
        {e.span for e in p.entities}
        for p in predict_examples(model, prepare_examples(model, sentences))
    ]


def overfit_model(model, sentences, expected, steps=MAX_STEPS):
    """Train until the model predicts the `expected` span sets, for at most `steps` steps."""
    batch = Batch(prepare_examples(model, sentences))
    optimizer = Optimizer(model, learning_rate=model.config.learning_rate)
    optimizer.set_schedule(lambda step: compute_rate_factor(step, steps))
    for step in range(steps):
        (model.train()(batch) / batch.token_count).backward()
        assert optimizer.step()
        if step % 5 == 4 and predict_spans(model, sentences) == expected:
            return
