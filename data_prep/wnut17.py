"""WNUT-17: conversion to JSON Lines. graph-ner also reads the original files directly."""

from pathlib import Path

from data_prep.recipe import Recipe
from graph_ner.corpora.readers.columns.reader import read_columns
from graph_ner.corpora.source import Diagnostics, Source
from graph_ner.sentence import Sentence

SPLIT_FILES = {
    "train": "wnut17train.conll",
    "dev": "emerging.dev.conll",
    "test": "emerging.test.annotated",
}


def convert_corpus(source: Path, diagnostics: Diagnostics) -> dict[str, list[Sentence]]:
    """Read the splits from `source`, a WNUT-17 checkout. Problems go to `diagnostics`."""
    return {
        split: list(read_columns(Source(source / name, diagnostics=diagnostics)))
        for split, name in SPLIT_FILES.items()
    }


RECIPE = Recipe(
    name="wnut17",
    summary="social media; flat, rare names of six types; no trees",
    repository="leondz/emerging_entities_17",
    commit="e52a2d2a71ac1a051ca2d532eef28653c5c02603",
    credit="WNUT-17 is by Leon Derczynski, Eric Nichols, Marieke van Erp, Nut Limsopatham and "
    "its annotators, under CC BY 4.0.",
    convert_corpus=convert_corpus,
)
