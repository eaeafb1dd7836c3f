"""Time and peak memory up to each input limit, and the time to reject input beyond it.

    python -m benchmarks.limits --run runs/gum-plus

Each call is a new process on one thread, under limits on memory and CPU time. The size of its
input is 0.01, 0.1, 0.99 or 10 times the input limit.
"""

import argparse
import json
import resource
import tempfile
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from rich.table import Table

from benchmarks.processes import MODE_PREFIX, measure_process
from graph_ner.config import DataOptions
from graph_ner.corpora.loading import load_corpus
from graph_ner.limits import MAX_LINE_CHARACTERS, MAX_SENTENCE_TOKENS, MAX_TREE_DEPTH
from graph_ner.utils.terminal import create_console

RESOURCE_LIMITS = {resource.RLIMIT_DATA: 12 << 30, resource.RLIMIT_CPU: 300}
SIZE_FACTORS = (0.01, 0.1, 0.99, 10)

SAMPLE_SENTENCES = load_corpus(DataOptions(), ("train",)).splits["train"]
SAMPLE_WORDS = [word for sentence in SAMPLE_SENTENCES for word in sentence.tokens if word.isalpha()]


class LimitCase(NamedTuple):
    """One row of the table.

    Attributes:
        generate_input: Yields the text of an input file of the given size, in chunks.
        limit: The largest size that is accepted.
        arguments: The mode and its options. `{input}` stands for the path of the input file.
    """

    generate_input: Callable[[int], Iterator[str]]
    limit: int
    arguments: list[object]


def generate_long_sentence(token_count: int) -> Iterator[str]:
    """Yield `token_count` words without punctuation."""
    return (f"{word} " for word in islice(cycle(SAMPLE_WORDS), token_count))


def generate_long_line(character_count: int) -> Iterator[str]:
    """Yield sentences of at most `character_count` characters in total, without a line break."""
    for sentence in cycle(SAMPLE_SENTENCES):
        text = " ".join(sentence.tokens) + " "
        if (character_count := character_count - len(text)) < 0:
            return
        yield text


def generate_long_word(character_count: int) -> Iterator[str]:
    """Yield `character_count` characters without whitespace, like an image in Base64."""
    return ("R0lGODlh+/" * 100 for _ in range(character_count // 1000))


def generate_deep_trees(depth: int) -> Iterator[str]:
    """Yield two records with a tree of `depth`, so that one can become the dev split."""
    for offset in (0, 1):
        words = islice(cycle(SAMPLE_WORDS), offset, offset + depth)
        tree = "".join(f"(NP (NNP {word}) " for word in words) + ")" * depth
        yield json.dumps({"tree": tree, "entities": [[0, 1, "person"]]}) + "\n"


def build_cases(run: Path) -> dict[str, LimitCase]:
    """Return the cases for the run directory `run`, by row name."""
    predict: list[object] = ["predict", "--run", run, "--input", "{input}"]
    evaluate: list[object] = ["evaluate", "--run", run, "--data", "{input}"]
    visualize: list[object] = ["visualize", *evaluate[1:], "--output", "{input}.html"]
    train: list[object] = ["train", "--data", "{input}", "--epochs", 1, "--out", "{input}.run"]
    return {
        "sentence: predict": LimitCase(generate_long_sentence, MAX_SENTENCE_TOKENS, predict),
        "line: predict": LimitCase(generate_long_line, MAX_LINE_CHARACTERS, predict),
        "word: predict": LimitCase(generate_long_word, MAX_LINE_CHARACTERS, predict),
        "depth: evaluate": LimitCase(generate_deep_trees, MAX_TREE_DEPTH, evaluate),
        "depth: visualize": LimitCase(generate_deep_trees, MAX_TREE_DEPTH, visualize),
        "depth: train": LimitCase(generate_deep_trees, MAX_TREE_DEPTH, train),
    }


def measure_case(case: LimitCase, size_factor: float) -> str:
    """Run `case` at `size_factor` times its limit, and return the text of the table cell."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "input")
        with path.open("w", encoding="utf-8") as stream:
            stream.writelines(case.generate_input(int(size_factor * case.limit)))
        arguments = (str(argument).replace("{input}", str(path)) for argument in case.arguments)
        measurement = measure_process([*MODE_PREFIX, *arguments], RESOURCE_LIMITS)
    cost = f"{measurement.seconds:.1f} s, {measurement.peak_megabytes:,.0f} MB"
    if measurement.exit_code == 0:
        return cost
    if measurement.exit_code == 1 and "the limit" in measurement.stderr:
        return f"rejected: {cost}"
    last_line = measurement.stderr.strip().rpartition("\n")[2][:80]
    return f"FAILED, {last_line or f'exit code {measurement.exit_code}'}: {cost}"


def main(run: Path, only: list[str] | None) -> None:
    """Print one row for each case. The parameters are the command's options."""
    table = Table("", *(f"{factor:g} × the limit" for factor in SIZE_FACTORS))
    for name, case in build_cases(run).items():
        if not only or name in only:
            table.add_row(name, *(measure_case(case, factor) for factor in SIZE_FACTORS))
    create_console().print(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, required=True, help="the run directory")
    parser.add_argument("--only", nargs="+", help="the names of the rows to measure")
    main(**vars(parser.parse_args()))
