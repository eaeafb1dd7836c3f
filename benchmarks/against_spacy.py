"""Speed and F1 of a run against spaCy's NER, each from one checkpoint and on one thread.

    python -m benchmarks.against_spacy --run runs/wnut --peer runs/spacy --text text.txt

Both systems warm up on the first tenth of `--text` and are timed on the rest in alternating
rounds, so no timed text has been tagged before.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import spacy
import torch
from rich.table import Table
from spacy.tokens import Doc
from threadpoolctl import threadpool_limits

import graph_ner
from benchmarks.processes import (
    MODE_PREFIX,
    SINGLE_THREAD_ENVIRONMENT,
    measure_successful_process,
)
from benchmarks.spacy_peer import LEARNING_CURVE_FILE
from graph_ner.inference.evaluation import evaluate_raw, evaluate_split, load_split
from graph_ner.runs.run_directory import Run
from graph_ner.scoring.scores import Scores
from graph_ner.sentence import Sentence
from graph_ner.spans import Span
from graph_ner.utils.terminal import create_console

ROUND_COUNT = 4
SPACY_BATCH_SIZE = 256
POLL_INTERVAL_SECONDS = 0.05

Comparison = tuple[float, float]
"""graph-ner's figure, then spaCy's."""


def time_iteration(iterable: Iterable[Any]) -> float:
    """Return the seconds that it takes to exhaust the lazy `iterable`."""
    start_time = time.perf_counter()
    deque(iterable, maxlen=0)
    return time.perf_counter() - start_time


def compute_spacy_f1(nlp: spacy.Language, sentences: Sequence[Sentence], *, raw: bool) -> float:
    """Score `nlp` with graph-ner's scorer: on the text of `sentences` if `raw`, else on tokens."""
    scores = Scores()
    inputs = (
        s.get_text_offsets()[0] if raw else Doc(nlp.vocab, words=list(s.tokens)) for s in sentences
    )
    for sentence, doc in zip(sentences, nlp.pipe(inputs), strict=True):
        if raw:
            scores.add(
                sentence.get_character_spans(),
                (Span(e.start_char, e.end_char, e.label_) for e in doc.ents),
            )
        else:
            scores.add(sentence.entities, (Span(e.start, e.end, e.label_) for e in doc.ents))
    return scores.total.f1


def measure_api_throughput(
    run: Path, precision: str | None, nlp: spacy.Language, texts: Sequence[str]
) -> tuple[Comparison, Comparison]:
    """Return the tokens a second of `run` and `nlp`: on raw `texts`, then on parsed ones."""
    # One tagger for each task, so that no task fills another's word cache.
    raw_tagger, preprocessor, parsed_tagger = (
        graph_ner.load(run, precision=precision) for _ in range(3)
    )

    def time_round(part: Sequence[str]) -> dict[str, float]:
        parsed = [s.sentence for tagged in preprocessor.pipe(part) for s in tagged.sentences]
        docs = [Doc(nlp.vocab, words=list(sentence.tokens)) for sentence in parsed]
        tasks: dict[str, Iterable[Any]] = {
            "raw": (tagged.entities for tagged in raw_tagger.pipe(part)),
            "spacy raw": (doc.ents for doc in nlp.pipe(part, batch_size=SPACY_BATCH_SIZE)),
            "parsed": map(parsed_tagger.predict, [parsed]),
            "spacy parsed": (doc.ents for doc in nlp.pipe(docs, batch_size=SPACY_BATCH_SIZE)),
        }
        seconds = {name: time_iteration(task) for name, task in tasks.items()}
        return seconds | {"tokens": sum(map(len, docs))}

    warmup_count = len(texts) // 10
    time_round(texts[:warmup_count])
    totals: Counter[str] = Counter()
    for round_index in range(ROUND_COUNT):
        totals.update(time_round(texts[warmup_count + round_index :: ROUND_COUNT]))
    raw, parsed = (
        (totals["tokens"] / totals[task], totals["tokens"] / totals[f"spacy {task}"])
        for task in ("raw", "parsed")
    )
    return raw, parsed


def time_commands(run: Path, precision: str | None, spacy_model: Path, text: Path) -> Comparison:
    """Return the seconds in which each command line tags the file `text`, including start-up."""
    with tempfile.TemporaryDirectory() as directory:
        records = Path(directory, "texts.jsonl")
        lines = text.read_text(encoding="utf-8").splitlines()
        records.write_text("".join(json.dumps({"text": line}) + "\n" for line in lines))
        predict = [*MODE_PREFIX, "predict", "--run", run, "--input", text]
        predict += ["--output", Path(directory, "out.jsonl"), "--precision", precision]
        apply = ["-m", "spacy", "apply", spacy_model, records, Path(directory, "out.spacy")]
        apply += ["--batch-size", SPACY_BATCH_SIZE]
        return (
            measure_successful_process(predict).seconds,
            measure_successful_process(apply).seconds,
        )


def time_training(run: Run, precision: str | None, target_f1: float) -> float:
    """Train `run` again, and return the seconds until dev F1 reaches `target_f1`, or infinity.

    It runs in a new process with an empty cache, so that start-up and parsing are included.
    """
    with tempfile.TemporaryDirectory() as directory:
        new_run = Run(Path(directory, "run"), run.metadata)
        option_names = {"data", "model", "schedule", "seed"}
        options = run.config.model_dump(include=option_names, exclude_none=True)
        options["precision"] = precision
        command = [sys.executable, *map(str, MODE_PREFIX), "train", f"--out={new_run.directory}"]
        command += [f"--{name}={value}" for name, value in options.items()]
        environment = os.environ | SINGLE_THREAD_ENVIRONMENT | {"GRAPH_NER_CACHE": directory}
        start_time = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
            while process.poll() is None:
                if any(epoch["f1"] >= target_f1 for epoch in new_run.history):
                    process.kill()
                    return time.perf_counter() - start_time
                time.sleep(POLL_INTERVAL_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return math.inf


def main(
    run: Path, peer: Path, text: Path, precision: str | None, commands: bool, training: bool
) -> None:
    """Print the comparison. The parameters are the command's options."""
    torch.set_num_threads(1)
    threadpool_limits(1)
    tagger, spacy_model = graph_ner.load(run, precision=precision), peer / "model-best"
    precision, nlp = tagger.model.config.precision, spacy.load(spacy_model)
    lines = text.read_text(encoding="utf-8").splitlines()
    raw_throughput, parsed_throughput = measure_api_throughput(run, precision, nlp, lines)
    table = Table("", f"graph-ner, {precision}", "spaCy", "ratio")

    def add_row(name: str, value: float, spacy_value: float, format_spec: str = ",.0f") -> None:
        figures = format(value, format_spec), format(spacy_value, format_spec)
        table.add_row(name, *figures, f"{value / spacy_value:.2f}")

    test = load_split(tagger, "test")
    for name, evaluate in (("raw text", evaluate_raw), ("gold tokens", evaluate_split)):
        spacy_f1 = compute_spacy_f1(nlp, test.original_sentences, raw=evaluate is evaluate_raw)
        add_row(f"test F1, {name}", evaluate(tagger, test)["f1"], spacy_f1, ".2f")
    add_row("words/s, raw text", *raw_throughput)
    add_row("words/s, parsed text", *parsed_throughput)
    if commands:
        token_count = sum(len(nlp.make_doc(line)) for line in lines)
        seconds, spacy_seconds = time_commands(run, precision, spacy_model, text)
        add_row("words/s, command line", token_count / seconds, token_count / spacy_seconds)
    if training:
        curve = json.loads((peer / LEARNING_CURVE_FILE).read_text())
        best = max(curve, key=lambda point: point["f1"])
        seconds = time_training(tagger.run, precision, best["f1"])
        add_row(f"seconds of training to dev F1 {best['f1']:.1f}", seconds, best["seconds"], ".1f")
    create_console().print(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, description in {
        "--run": "the graph-ner run directory",
        "--peer": "the output directory of benchmarks.spacy_peer",
        "--text": "a file with one text a line",
    }.items():
        parser.add_argument(option, type=Path, required=True, help=description)
    parser.add_argument("--precision", help="graph-ner's: fp32 or bf16")
    for option, description in {
        "--commands": "also time both command lines on the whole file, including start-up",
        "--training": "also train the run again, until it reaches the peer's best dev F1",
    }.items():
        parser.add_argument(option, action="store_true", help=description)
    main(**vars(parser.parse_args()))
