"""Recognising a run's training data by its content, so that it does not pass for held-out data."""

from collections.abc import Sequence
from pathlib import Path

from graph_ner.config import DataOptions
from graph_ner.corpora.corpus import compute_fingerprint
from graph_ner.corpora.loading import load_corpus, resolve_training_options
from graph_ner.corpora.readers.conll2012 import WORD_PLACEHOLDER
from graph_ner.errors import GraphNerError
from graph_ner.runs.run_directory import Run
from graph_ner.sentence import Sentence, count_tokens

MAX_UNREPORTED_OVERLAP = 0.02
"""The fraction of tokens in training sentences that short, common sentences explain."""


def is_training_file(run: Run, options: DataOptions) -> bool:
    """Whether `options.train` is at the run's training path, or splits into its train and dev."""
    if Path(options.train_paths[0]).expanduser().resolve() == Path(run.config.corpus_path or ""):
        return True
    try:
        splits = load_corpus(options, ("train", "dev")).splits
    except GraphNerError:  # it may still be readable without the run's options
        return False
    fingerprints = run.metadata.fingerprints
    return all(compute_fingerprint(splits[name]) == fingerprints.get(name) for name in splits)


def describe_training_overlap(run: Run, sentences: Sequence[Sentence]) -> list[str]:
    """Return a note that counts the `sentences` in the run's training data, if that is readable."""
    if run.config.learns_from_teacher_only:
        return []
    options = run.config.data_options
    try:
        train = load_corpus(resolve_training_options(options), ("train",)).splits["train"]
    except (GraphNerError, OSError):
        return []
    train_tokens = {s.tokens for s in train if WORD_PLACEHOLDER not in s.tokens}
    lengths = [len(s.tokens) for s in sentences if s.tokens in train_tokens]
    if sum(lengths) <= MAX_UNREPORTED_OVERLAP * count_tokens(sentences):
        return []
    return [
        f"This run was trained on {len(lengths):,} of these {len(sentences):,} sentences, "
        "so the scores overstate its accuracy on new text."
    ]
