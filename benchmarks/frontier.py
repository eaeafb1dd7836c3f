"""Test F1 against tagging speed, for runs, Hugging Face taggers and spaCy's NER, on one thread.

    python -m benchmarks.frontier --text text.txt --output frontier.png \\
        --system EWT student data/ewt runs/english --system EWT spaCy data/ewt spacy:en_core_web_lg

F1 is on the corpus's tokens and types, with each run's own trees. Speed is on the raw `--text`,
after a warm-up on its first tenth. A slow system stops at `MAX_SECONDS`.
"""

import argparse
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import spacy
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter
from rich.table import Table
from threadpoolctl import threadpool_limits

from graph_ner.config import ComputeOptions, DataOptions
from graph_ner.corpora.loading import load_corpus
from graph_ner.scoring.scores import Scores
from graph_ner.sentence import Sentence
from graph_ner.spans import Span
from graph_ner.teaching.loading import load_teacher
from graph_ner.teaching.run_teacher import RunTeacher
from graph_ner.teaching.spacy_teacher import SpacyTeacher
from graph_ner.teaching.teacher import Teacher
from graph_ner.text.splitting import Splitter
from graph_ner.utils.terminal import create_console

MAX_SECONDS = 8
FIRST_CHUNK_TEXTS = 2
SPACY_BATCH_SIZE = 16  # the fastest for texts of article length
ONTONOTES_NAMES = {"PERSON": "PER", "GPE": "LOC", "FAC": "LOC"}
MARKERS = "os^Dv<>"

Pipeline = Callable[[Sequence[str]], Iterable[object]]


class Point(NamedTuple):
    """One system's result on the corpus called `group`."""

    group: str
    name: str
    f1: float
    words_per_second: float


def predict_spans(system: Teacher, sentences: list[Sentence]) -> list[list[Span]]:
    """Return the entities that `system` finds in each of `sentences`."""
    inputs = [replace(sentence, tree=None) for sentence in sentences]
    if isinstance(system, RunTeacher):
        return [[e.span for e in p.entities] for p in system.tagger.predict(inputs, cache=True)]
    labeled = system.label(inputs)
    if isinstance(system, SpacyTeacher):
        return [[convert_ontonotes_span(e, s.tokens) for e in s.entities] for s in labeled]
    return [list(sentence.entities) for sentence in labeled]


def convert_ontonotes_span(span: Span, tokens: Sequence[str]) -> Span:
    """Return `span` with a CoNLL type, and without the article and possessive of OntoNotes."""
    start, end, label = span
    start += end - start > 1 and tokens[start].lower() == "the"
    end -= end - start > 1 and tokens[end - 1] in ("'s", "’s", "'", "’")
    return Span(start, end, ONTONOTES_NAMES.get(label, label))


def compute_f1(system: Teacher, data: str) -> float:
    """Score `system` on the test split of `data`, ignoring the types that the split lacks."""
    sentences = [
        s for s in load_corpus(DataOptions(data=data), ("test",)).splits["test"] if s.tokens
    ]
    types = {entity.label for sentence in sentences for entity in sentence.entities}
    is_trained = isinstance(system, RunTeacher) and system.tagger.run.config.corpus_path
    scores = Scores()
    for sentence, spans in zip(sentences, predict_spans(system, sentences), strict=True):
        scores.add(sentence.entities, (span for span in spans if is_trained or span.label in types))
    return scores.total.f1


def create_pipeline(system: Teacher) -> Pipeline:
    """Return a function from raw texts to the entities of `system`."""
    if isinstance(system, RunTeacher):
        return lambda texts: (tagged.entities for tagged in system.tagger.pipe(texts))
    if isinstance(system, SpacyTeacher):
        nlp = spacy.load(system.name.removeprefix("spacy:"), enable="ner")
        return lambda texts: (doc.ents for doc in nlp.pipe(texts, batch_size=SPACY_BATCH_SIZE))
    splitter = Splitter("en")
    return lambda texts: system.label([s for text in texts for _, s in splitter.split(text)])


def measure_throughput(pipeline: Pipeline, texts: Sequence[str], max_seconds: float) -> float:
    """Return the words a second of `pipeline` on a prefix of `texts`, in chunks that double."""
    start, size = 0, FIRST_CHUNK_TEXTS
    start_time = time.perf_counter()
    while start < len(texts) and time.perf_counter() - start_time < max_seconds:
        deque(pipeline(texts[start : start + size]), maxlen=0)
        start, size = start + size, 2 * size
    return sum(len(text.split()) for text in texts[:start]) / (time.perf_counter() - start_time)


def write_plot(points: Sequence[Point], path: Path) -> None:
    """Draw `points` with a colour for each corpus and a marker for each kind of system."""
    figure = Figure(figsize=(8, 4.8), layout="constrained")
    axes = figure.subplots()
    markers = dict(zip(dict.fromkeys(point.name for point in points), MARKERS, strict=False))
    for index, (group, members) in enumerate(groupby(points, key=lambda point: point.group)):
        axes.plot([], [], color=f"C{index}", linewidth=6, label=group)
        for point in members:
            axes.plot(point.words_per_second, point.f1, markers[point.name], color=f"C{index}")
    for name, marker in markers.items():
        axes.plot([], [], marker, color="#555", label=name)
    axes.set(xscale="log", xlabel="Words a second, raw text, one thread", ylabel="Test F1")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.grid(color="#eceef1", which="both")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=110)


def main(text: Path, output: Path, system: list[list[str]]) -> None:
    """Print the table and write the plot. The parameters are the command's options."""
    torch.set_num_threads(1)
    threadpool_limits(1)
    texts = text.read_text(encoding="utf-8").splitlines()
    warmup_count, points = len(texts) // 10, []
    for group, name, data, model in system:
        teacher = load_teacher(model, lang="en", compute=ComputeOptions(precision="fp32"), model="")
        pipeline = create_pipeline(teacher)
        measure_throughput(pipeline, texts[:warmup_count], MAX_SECONDS / 8)
        throughput = measure_throughput(pipeline, texts[warmup_count:], MAX_SECONDS)
        points.append(Point(group, name, compute_f1(teacher, data), throughput))
    is_spacy = [model.startswith("spacy:") for *_, model in system]
    reference = points[is_spacy.index(True) if any(is_spacy) else 0]
    table = Table("corpus", "system", "test F1", "words/s", f"ratio to {reference.name}")
    for group, name, f1, throughput in points:
        ratio = throughput / reference.words_per_second
        table.add_row(group, name, f"{f1:.1f}", f"{throughput:,.0f}", f"{ratio:.2f}")
    create_console().print(table)
    write_plot(points, output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, required=True, help="a file with one text a line")
    parser.add_argument("--output", type=Path, required=True, help="the image to write")
    parser.add_argument(
        "--system",
        nargs=4,
        action="append",
        required=True,
        metavar=("CORPUS_NAME", "NAME", "DATA", "MODEL"),
        help="MODEL is a run directory, hf:NAME or spacy:MODEL; may be repeated",
    )
    main(**vars(parser.parse_args()))
