"""Small corpora and models for tests."""

import random
from functools import cache
from pathlib import Path

import torch

import graph_ner.corpora
from graph_ner.config import Config, DataOptions
from graph_ner.corpora.loading import load_corpus
from graph_ner.models.build import build_model, get_model_class
from graph_ner.registry import apply_model_defaults
from graph_ner.sentence import Sentence
from graph_ner.spans import Span
from graph_ner.trees.tree import Tree

SAMPLE_DIRECTORY = Path(graph_ner.corpora.__file__).parent / "sample"
TINY_OPTIONS = {
    "hidden": 16,
    "epochs": 2,
    "vectors": "none",
    "parser": False,
    "schedule": "levels",
    "precision": "fp32",
    "quiet": True,
}
WORDS = [
    "Ada",
    "ada",
    "met",
    "in",
    "New",
    "York",
    "(",
    "Tromsø",
    "1815",
    "antidisestablishmentarian",
]


def write_corpus(directory, sizes=(60, 20, 20)):
    """Write the first `sizes` train, dev and test sentences of the sample to `directory`."""
    directory.mkdir(exist_ok=True)
    for split, size in zip(("train", "dev", "test"), sizes, strict=True):
        lines = (SAMPLE_DIRECTORY / f"{split}.jsonl").read_bytes().splitlines(keepends=True)
        (directory / f"{split}.jsonl").write_bytes(b"".join(lines[:size]))
    return directory


@cache
def load_sample(split="train"):
    return load_corpus(DataOptions(), (split,)).splits[split]


def create_random_sentence(seed, length=None):
    """Return a sentence whose tree has unary chains and wide phrases, with entities on nodes."""
    generator = random.Random(seed)
    length = length or generator.randint(1, 14)
    phrases, pending = [], [(0, length)]
    while pending:
        start, end = pending.pop()
        for _ in range(generator.choice([1, 1, 1, 2] if end - start > 1 else [0, 0, 0, 1])):
            phrases.append(Span(start, end, generator.choice(["NP", "VP", "S", "PP"])))
        if end - start > 1:
            boundaries = sorted(
                generator.sample(
                    range(start + 1, end), generator.randint(1, min(4, end - start - 1))
                )
            )
            pending += reversed(list(zip([start, *boundaries], [*boundaries, end], strict=True)))
    tags = tuple(generator.choices(["NN", "NNP", "VBD", "IN", "POS"], k=length))
    extents = sorted({phrase[:2] for phrase in phrases if generator.random() < 0.4})
    entities = tuple(Span(*extent, generator.choice(["PER", "LOC"])) for extent in extents)
    return Sentence(tuple(generator.choices(WORDS, k=length)), entities, Tree(tags, tuple(phrases)))


def create_untrained_model(sentences, *, vectors=None, lexicons=None, **options):
    """Build a seeded model with the vocabulary of `sentences` and the config `options`."""
    config = apply_model_defaults(Config.parse({"hidden": 8, "decode": "nested"} | options))
    vocabulary = get_model_class(config.model).build_vocabulary(sentences, lexicons or {})
    torch.manual_seed(0)
    return build_model(config, vocabulary, vectors)
