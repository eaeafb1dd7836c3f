"""Helpers for the tests of the JSON readers."""

from graph_ner.config import DataOptions
from graph_ner.corpora.readers.records.reader import read_records
from graph_ner.corpora.source import Source
from tests.helpers.corpus_files import list_entities, write_file

TEXT = "Mira Holt left Tarn."
TOKENS = ["Mira", "Holt", "left", "Tarn"]
TAGS = ["B-PER", "I-PER", "O", "B-LOC"]
PERSON, LOCATION = ("Mira Holt", "PER"), ("Tarn", "LOC")


def read_sentences(path, records, **options):
    """Write the records to `path`, and return its sentences and the kinds of its notes."""
    source = Source(write_file(path, records), DataOptions(**options))
    return list(read_records(source)), list(source.diagnostics.locations)


def read_entities(path, records, **options):
    """Write `records` to `path`, and return the text and the type of each entity read."""
    return list_entities(read_sentences(path, records, **options)[0])
