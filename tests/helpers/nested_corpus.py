"""A synthetic corpus with nested entities, and a small run that overfits it."""

import json
import random
from functools import cache

import graph_ner
from tests.helpers.samples import TINY_OPTIONS

PEOPLE = ["Ada", "Ole", "Ines", "Bo"]
CITIES = ["Ulm", "Oslo", "Lima", "Pisa"]
SUFFIXES = [[], ["."], ["(", "again", ")", "."], ["at", "last"]]
TEXT = "Ada left Ulm University"
NESTED = [("Ada", "PER"), ("Ulm University", "ORG"), ("Ulm", "LOC")]


def create_record(person, city, suffix, is_nested):
    """Return one JSON line. With `is_nested`, the `city` is inside an ORG entity."""
    tokens = [person, "left", city, *(["University"] if is_nested else []), *suffix]
    entities = [[0, 1, "PER"], [2, 3, "LOC"], *([[2, 4, "ORG"]] if is_nested else [])]
    return json.dumps({"tokens": tokens, "entities": entities}) + "\n"


@cache
def train_nested_run(base_directory):
    """Train a `span` model once under `base_directory`, and return its run directory.

    The run reads no trees and needs `vectors.txt` beside it. It is shared: do not modify it.
    """
    directory, rng = base_directory / "nested-corpus", random.Random(0)
    directory.mkdir()
    lines = [
        create_record(person, city, suffix, is_nested)
        for person in PEOPLE
        for city in CITIES
        for suffix in SUFFIXES
        for is_nested in (False, True)
    ]
    for split in ("train", "dev"):
        (directory / f"{split}.jsonl").write_text("".join(lines))
    words = [*PEOPLE, *CITIES, "left", "University", ".", "(", ")", "again", "at", "last"]
    rows = (" ".join([word, *(f"{rng.gauss():.3f}" for _ in range(12))]) for word in words)
    (directory / "vectors.txt").write_text("\n".join(rows))
    options = {"model": "span", "tags": False, "layers": 1, "epochs": 12, "batch_size": 8}
    options |= {"vectors": str(directory / "vectors.txt"), "dropout": 0, "learning_rate": 0.01}
    graph_ner.train(data=directory, out=directory / "run", **TINY_OPTIONS | options)
    return directory / "run"
