"""Checking that given trees use the labels that a model was trained on."""

from collections.abc import Sequence

from graph_ner.errors import GraphNerError
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.sentence import Sentence
from graph_ner.trees.tree import ROOT


def check_label_scheme(sentences: Sequence[Sentence], vocabulary: Vocabulary, source: str) -> None:
    """Raise `GraphNerError` if most phrase labels or tags of `sentences` are not in `vocabulary`.

    Args:
        sentences: Those without a tree are skipped.
        vocabulary: Of the model that is to read the trees.
        source: The name of the model's training trees, for the message.
    """
    trees = [sentence.tree for sentence in sentences if sentence.tree]
    for kind, trained_labels, labels in (
        ("phrase labels", vocabulary.phrases, [p.label for tree in trees for p in tree.phrases]),
        ("tags", vocabulary.tags, [tag for tree in trees for tag in tree.tags]),
    ):
        unknown_labels = [
            label for label in labels if label not in vocabulary.symbol_ids and label != ROOT
        ]
        if len(unknown_labels) > max(1, len(labels) / 2):
            raise GraphNerError(
                f"these trees follow another label scheme than the run's ({source} trees). Their "
                f"{kind} include {', '.join(list(dict.fromkeys(unknown_labels))[:4])}, and the "
                f"run's {', '.join(trained_labels[:4])}. Let the run parse for itself: tag text or "
                "tokens without trees, or evaluate with --trees builtin."
            )
