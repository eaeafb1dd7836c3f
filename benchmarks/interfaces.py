"""Time and peak memory of each interface, on one sentence and on a large corpus.

    python -m benchmarks.interfaces --run runs/gum-plus --data data/craft data/gum

Each call is a new process on one thread, so start-up is included. The corpora are concatenated
into one file. `train` and the one row of `experiment` run for one epoch.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from rich.table import Table

from benchmarks.processes import MODE_PREFIX, measure_successful_process
from graph_ner.config import DataOptions
from graph_ner.corpora.loading import load_corpus
from graph_ner.corpora.readers.records.jsonl import write_jsonl
from graph_ner.utils.terminal import create_console

PIPE_SCRIPT = """
import sys, graph_ner
for tagged in graph_ner.load(sys.argv[1]).pipe(open(sys.argv[2], encoding="utf-8")):
    tagged.entities
"""


def build_commands(run: Path, corpus: Path) -> dict[str, list[object]]:
    """Return each interface's interpreter arguments, for `run` and a file of `write_inputs`."""
    text, dev = corpus.with_suffix(".txt"), corpus.with_stem("small")
    one_epoch: list[object] = ["--train", corpus, "--dev", dev, "--epochs", 1]
    return {
        "stats": [*MODE_PREFIX, "stats", "--data", corpus],
        "predict": [*MODE_PREFIX, "predict", "--run", run, "--input", text],
        "Tagger.pipe": ["-c", PIPE_SCRIPT, run, text],
        "evaluate": [*MODE_PREFIX, "evaluate", "--run", run, "--data", corpus],
        "visualize": [
            *(*MODE_PREFIX, "visualize", "--run", run, "--data", corpus),
            *("--output", corpus.with_suffix(".html")),
        ],
        "train": [
            *(*MODE_PREFIX, "train", *one_epoch, "--model", "brnn-plus", "--schedule", "levels"),
            *("--out", corpus.with_suffix(".run")),
        ],
        "experiment": [
            *(*MODE_PREFIX, "experiment", *one_epoch, "--config", "paper", "--only", "brnn-cnn"),
            *("--seeds", 0, "--split", "dev", "--jobs", 0, "--out", corpus.with_suffix(".runs")),
        ],
    }


def write_inputs(data: list[str], directory: Path) -> int:
    """Write one sentence of the corpora `data` as `small.*`, and all of them as `large.*`.

    Returns:
        The number of tokens in `large.jsonl` and `large.txt` of `directory`.
    """
    corpora = (load_corpus(DataOptions(data=name)) for name in data)
    sentences = [s for corpus in corpora for split in corpus.splits.values() for s in split]
    labeled_sentence = next(sentence for sentence in sentences if sentence.entities)
    for stem, subset in (("small", [labeled_sentence]), ("large", sentences)):
        write_jsonl(directory / f"{stem}.jsonl", subset)
        lines = (" ".join(sentence.get_text_offsets()[0].split()) + "\n" for sentence in subset)
        (directory / f"{stem}.txt").write_text("".join(lines), encoding="utf-8")
    return sum(len(sentence.tokens) for sentence in sentences)


def main(run: Path, data: list[str], only: list[str] | None) -> None:
    """Print one row for each interface. The parameters are the command's options."""
    with tempfile.TemporaryDirectory() as directory:
        # In a separate process, since a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1) as pool:
            token_count = pool.submit(write_inputs, data, Path(directory)).result()
        small_commands, large_commands = (
            build_commands(run, Path(directory, name)) for name in ("small.jsonl", "large.jsonl")
        )
        table = Table("", "one sentence, s", "MB", f"{token_count:,} tokens, s", "MB", "µs a token")
        help_cost = measure_successful_process([*MODE_PREFIX, "train", "--help"])
        table.add_row("--help", f"{help_cost.seconds:.1f}", f"{help_cost.peak_megabytes:.0f}")
        for interface in only or small_commands:
            small = measure_successful_process(small_commands[interface])
            large = measure_successful_process(large_commands[interface])
            table.add_row(
                interface,
                *(f"{small.seconds:.1f}", f"{small.peak_megabytes:.0f}"),
                *(f"{large.seconds:.1f}", f"{large.peak_megabytes:.0f}"),
                f"{1e6 * (large.seconds - small.seconds) / token_count:.0f}",
            )
    create_console().print(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, required=True, help="the run directory")
    parser.add_argument("--data", nargs="+", required=True, help="the corpora to concatenate")
    parser.add_argument("--only", nargs="+", help="the names of the rows to measure")
    main(**vars(parser.parse_args()))
