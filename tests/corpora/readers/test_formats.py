"""The contract of the format table."""

import pytest

from graph_ner.corpora.readers import formats
from graph_ner.corpora.readers.file_sample import FileSample
from graph_ner.corpora.source import Source
from graph_ner.sentence import Sentence
from graph_ner.spans import Span
from tests.helpers.corpus_files import list_entities, read_train_split, write_file


def test_new_format_needs_one_table_entry(tmp_path, monkeypatch):
    def read_names(source):
        for number, line in source.read_lines():
            tokens = tuple(line.split())
            entities = (Span(0, len(tokens), "PER"),)
            yield Sentence(tokens, entities, origin=source.format_location(number))

    entry = formats.Format(lambda sample: sample.suffix == ".names", read_names)
    monkeypatch.setattr(formats, "FORMATS", (*formats.FORMATS, entry))
    sentences = read_train_split(tmp_path / "a.names", "Ada Lee\nBo\n")
    assert list_entities(sentences) == [("Ada Lee", "PER"), ("Bo", "PER")]


@pytest.mark.parametrize("content", ["", "\n \n", "# a comment\n"])
def test_no_detector_accepts_a_file_without_rows(tmp_path, content):
    sample = FileSample(Source(write_file(tmp_path / "a.txt", content)))
    assert not any(detect(sample) for detect, _ in formats.FORMATS)
