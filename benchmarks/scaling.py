"""The cost of a token in a small corpus and in a large one.

    python -m benchmarks.scaling --data data/sampled

The model is the paper's 3 × 350 BRNN-CNN, in fp32 on one thread. Reading and preprocessing are
timed on the whole corpus. Training is timed on a fixed number of batches, with the whole corpus
and its vocabulary in memory.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from rich.table import Table

from benchmarks.passes import Variant
from graph_ner.config import Config, read_config
from graph_ner.corpora.loading import load_corpus
from graph_ner.corpora.readers.records.jsonl import write_jsonl
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.models.build import build_model
from graph_ner.utils.terminal import create_console
from graph_ner.vectors import find_default_vectors, load_vectors

CORPUS_TOKEN_COUNTS = (100_000, 1_000_000)
TIMED_STEP_COUNT = 40


def measure_phases(path: Path) -> dict[str, float]:
    """Return each phase's microseconds a token on the corpus file `path`, and the peak memory."""
    torch.set_num_threads(1)
    config = Config.parse(read_config("paper") | {"test": path, "decode": "flat"})
    vectors = load_vectors(find_default_vectors("en"))

    read_start = time.perf_counter()
    sentences = load_corpus(config, ("test",)).splits["test"]
    prepare_start = time.perf_counter()
    variant = Variant("levels", build_model(config, Vocabulary.build(sentences), vectors))
    examples = prepare_examples(variant.model, sentences)
    batches = variant.create_batches([len(example) for example in examples], config.batch_size)
    prepare_end = time.perf_counter()

    warmup_batch, *timed_batches = (
        [examples[index] for index in indices] for indices in batches[: TIMED_STEP_COUNT + 1]
    )
    variant.train_step(warmup_batch)
    train_start = time.perf_counter()
    for batch in timed_batches:
        variant.train_step(batch)
    train_end = time.perf_counter()

    token_count = sum(map(len, examples))
    trained_token_count = sum(len(example) for batch in timed_batches for example in batch)
    phases = {
        "read": 1e6 * (prepare_start - read_start) / token_count,
        "prepare": 1e6 * (prepare_end - prepare_start) / token_count,
        "train": 1e6 * (train_end - train_start) / trained_token_count,
    }
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return phases | {"all": sum(phases.values()), "peak MB": peak_megabytes}


def main(data: str) -> None:
    """Print the cost of each phase on random subsets of the corpus `data`."""
    corpus = load_corpus(Config(data=data), ("train",)).splits["train"]
    shuffled = [corpus[index] for index in np.random.default_rng(0).permutation(len(corpus))]
    cumulative_token_counts = list(accumulate(len(sentence.tokens) for sentence in shuffled))
    measurements = []
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "corpus.jsonl")
        for token_count in CORPUS_TOKEN_COUNTS:
            write_jsonl(path, shuffled[: np.searchsorted(cumulative_token_counts, token_count)])
            # A new process for each size, so that neither inherits the other's heap.
            with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
                measurements.append(pool.submit(measure_phases, path).result())
    small, large = measurements
    table = Table("µs a token", *(f"{count:,} tokens" for count in CORPUS_TOKEN_COUNTS), "ratio")
    for name in small:
        ratio = large[name] / small[name]
        table.add_row(name, f"{small[name]:.1f}", f"{large[name]:.1f}", f"{ratio:.2f}")
    create_console().print(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="a corpus of a million tokens or more")
    main(**vars(parser.parse_args()))
