"""F1 on hard-wrapped text, beside F1 on the same text unwrapped.

    python -m benchmarks.wrapping --run runs/gum-plus --data data/gum --split dev

Each paragraph is wrapped separately. `file` tags a file of all of them with `--mode predict`,
`document` tags each document as one text, and `paragraph` each paragraph as one text.
"""

import argparse
import json
import tempfile
import textwrap
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from rich.table import Table

import graph_ner
from graph_ner import cli
from graph_ner.config import DataOptions
from graph_ner.corpora.loading import load_corpus
from graph_ner.document import group_by_document
from graph_ner.inference.tagger import Tagger
from graph_ner.sentence import Sentence
from graph_ner.spans import Span
from graph_ner.utils.terminal import create_console

LAYOUTS = {"sentence": (1, "\n"), "5 sentences": (5, "\n\n"), "document": (10**9, "\n\n")}
"""The number of sentences in a paragraph, and the separator between paragraphs."""
INTERFACES = ("file", "document", "paragraph")

AnnotatedText = tuple[str, Sequence[Span]]
"""A text and its entities, in character offsets."""


def collect_spans(texts: Sequence[AnnotatedText]) -> set[Span]:
    """Return the spans of `texts` in offsets that skip whitespace, so wrapping changes none."""
    spans, start = set(), 0
    for text, entities in texts:
        offsets = list(accumulate((not c.isspace() for c in text), initial=start))
        spans |= {Span(offsets[left], offsets[right], label) for left, right, label in entities}
        start = offsets[-1]
    return spans


def wrap_document(sentences: Sequence[Sentence], sentence_count: int, width: int) -> list[str]:
    """Return paragraphs of `sentence_count` sentences. A `width` of 0 leaves them unwrapped."""
    texts = [sentence.get_text_offsets()[0] for sentence in sentences]
    starts = range(0, len(texts), sentence_count)
    paragraphs = [" ".join(texts[start : start + sentence_count]) for start in starts]
    return [textwrap.fill(text, width) if width else text for text in paragraphs]


def tag_file(run: Path, text: str) -> list[AnnotatedText]:
    """Return the records that `--mode predict` gives with `run` for a file that holds `text`."""
    with tempfile.TemporaryDirectory() as directory:
        source, output = Path(directory, "in.txt"), Path(directory, "out.jsonl")
        source.write_text(text, encoding="utf-8")
        arguments = ["--mode", "predict", "--run", run, "--input", source, "--output", output]
        if exit_code := cli.main(list(map(str, arguments))):
            raise SystemExit(exit_code)
        records = [json.loads(line) for line in output.read_bytes().splitlines()]
    return [
        (r["text"], [Span(e["start_char"], e["end_char"], e["label"]) for e in r["entities"]])
        for r in records
    ]


def tag_documents(
    tagger: Tagger, run: Path, documents: list[list[str]], separator: str, interface: str
) -> list[AnnotatedText]:
    """Tag `documents`, each a list of paragraphs, through one of `INTERFACES`."""
    texts = [separator.join(paragraphs) for paragraphs in documents]
    if interface == "file":
        return tag_file(run, "\n\n".join(texts))
    if interface == "paragraph":
        texts = [paragraph for paragraphs in documents for paragraph in paragraphs]
    return [(tagged.text, tagged.spans) for tagged in tagger.pipe(texts)]


def main(run: Path, data: str, split: str, widths: list[int]) -> None:
    """Print F1 by layout, interface and line width. The parameters are the command's options."""
    corpus = load_corpus(DataOptions(data=data), (split,), for_training=False)
    sentences = corpus.splits[split]
    gold = collect_spans([(s.get_text_offsets()[0], s.get_character_spans()) for s in sentences])
    tagger = graph_ner.load(run)
    table = Table("Paragraph", "Input", "Unwrapped", *map(str, widths))
    for layout, (sentence_count, separator) in LAYOUTS.items():
        for interface in INTERFACES[:2] if layout == "document" else INTERFACES:
            scores = []
            for width in (0, *widths):
                documents = [
                    wrap_document(document.sentences, sentence_count, width)
                    for document in group_by_document(sentences)
                ]
                tagged = tag_documents(tagger, run, documents, separator, interface)
                predicted = collect_spans(tagged)
                scores.append(200 * len(gold & predicted) / (len(gold) + len(predicted)))
            table.add_row(layout, interface, *(f"{score:.2f}" for score in scores))
    create_console().print(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, required=True, help="the run directory")
    parser.add_argument("--data", required=True, help="the corpus")
    parser.add_argument("--split", default="test", help="train, dev or test")
    parser.add_argument("--widths", type=int, nargs="+", default=[40, 72], help="in characters")
    main(**vars(parser.parse_args()))
