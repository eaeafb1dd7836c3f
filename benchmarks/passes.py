"""Training steps and tagging of the paper's 3 × 350 BRNN-CNN, against a textbook implementation.

    python -m benchmarks.passes --data data/gum

All variants process the same sentences, in alternation, on torch's default number of threads.
The first round is a warm-up. Each round has new sentences, since repeated batch shapes would hide
the cost of compiling bf16 kernels. The limit is the time that the matrix products of `levels`
would take at this machine's peak measured FLOP rate.
"""

import argparse
import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from rich.table import Table

from benchmarks.textbook import TextbookBrnn
from graph_ner.config import Config, read_config
from graph_ner.corpora.loading import load_corpus
from graph_ner.graphs.batching import batch_by_length
from graph_ner.graphs.example import Example
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.inference.predictor import predict_examples
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.models.build import build_model
from graph_ner.models.compute import has_bf16
from graph_ner.models.model import Model
from graph_ner.sentence import Sentence
from graph_ner.training.trainer import Trainer
from graph_ner.utils.terminal import create_console
from graph_ner.vectors import find_default_vectors, load_vectors

STEPS_BY_BATCH_SIZE = {1: 32, 32: 12, 256: 3}
"""The number of batches in a round."""
MATMUL_SHAPES = [(1024, 1024, 1024), (4096, 350, 350), (2048, 540, 700), (2048, 2048, 2048)]
"""`(m, k, n)` of the products [m, k] × [k, n] from which the peak FLOP rate is taken."""


@dataclass
class Variant:
    """One implementation of the model, with its trainer.

    Attributes:
        name: `textbook`, or the name of a schedule.
        model: The network, on its device.
        batches_by_length: Whether a batch holds sentences of similar length, or consecutive ones.
    """

    name: str
    model: Model
    batches_by_length: bool = True

    def __post_init__(self) -> None:
        self.trainer = Trainer(self.model, self.model.config)

    def create_batches(self, lengths: Sequence[int], batch_size: int) -> list[list[int]]:
        """Return batches of indices into `lengths`, with `batch_size` sentences on average."""
        if self.batches_by_length and batch_size > 1:
            return batch_by_length(lengths, batch_size * np.mean(lengths), np.random.default_rng(0))
        starts = range(0, len(lengths), batch_size)
        return [list(range(start, start + batch_size)) for start in starts]

    def train_epoch(self, examples: Sequence[Example], batch_size: int) -> None:
        """Train once on `examples`, in batches of `batch_size` sentences."""
        for indices in self.create_batches([len(example) for example in examples], batch_size):
            self.train_step([examples[index] for index in indices])

    def train_step(self, examples: Sequence[Example]) -> None:
        """Run the forward pass, the backward pass and the optimiser on the batch `examples`."""
        self.model.train()
        self.trainer.compute_gradients(examples)
        self.trainer.optimizer.step()

    def tag_sentences(self, sentences: Sequence[Sentence], batch_size: int) -> None:
        """Tag parsed `sentences`, including binarisation, batch construction and decoding."""
        self.model.eval()  # also clears the word cache of the previous round
        for indices in self.create_batches([len(s.tokens) for s in sentences], batch_size):
            examples = prepare_examples(self.model, [sentences[index] for index in indices])
            predict_examples(self.model, examples, tokens_per_batch=1e9)


def time_call(function: Callable[[], Any], device: str = "cpu") -> float:
    """Return the seconds that `function` takes, including the work that it queues on `device`."""
    start_time = time.perf_counter()
    function()
    if device != "cpu":
        torch.accelerator.synchronize()
    return time.perf_counter() - start_time


def measure_peak_flop_rate(precision: str, device: str) -> float:
    """Return the best FLOP/s of `torch.mm` over `MATMUL_SHAPES`, in `precision` on `device`."""
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    rates = []
    for m, k, n in MATMUL_SHAPES:
        left, right = (torch.randn(s, dtype=dtype, device=device) for s in ((m, k), (k, n)))
        multiply = partial(torch.mm, left, right, out=left @ right)
        rates.append(2 * m * k * n / min(time_call(multiply, device) for _ in range(6)))
    return max(rates)


def count_matmul_flop(function: Callable[[], None]) -> int:
    """Return the floating-point operations in the matrix products that `function` runs."""
    with torch.profiler.profile(record_shapes=True) as profile:
        function()
    left_operand_indices = {"aten::mm": 0, "aten::addmm": 1, "aten::addmm_": 1}
    return sum(
        2 * math.prod(event.input_shapes[index]) * event.input_shapes[index + 1][1]
        for event in profile.events()
        if (index := left_operand_indices.get(event.name)) is not None
    )


def build_variants(sentences: Sequence[Sentence], levels_device: str) -> list[Variant]:
    """Return the textbook baseline, then each schedule in each precision that its device has.

    Args:
        sentences: The source of the vocabulary.
        levels_device: The device of the `levels` variants. The others run on the CPU.
    """
    config = Config.parse(read_config("paper") | {"decode": "flat", "precision": "fp32"})
    vocabulary, vectors = Vocabulary.build(sentences), load_vectors(find_default_vectors("en"))
    textbook = TextbookBrnn(config=config, vocabulary=vocabulary, vectors=vectors)
    variants = [Variant("textbook", textbook, batches_by_length=False)]
    for schedule, device in (("topo", "cpu"), ("levels", levels_device)):
        for precision in ["fp32", "bf16"] if has_bf16(torch.device(device)) else ["fp32"]:
            variant_config = config.replace(schedule=schedule, precision=precision, device=device)
            model = build_model(variant_config, vocabulary, vectors).to(device)
            variants.append(Variant(schedule, model))
    return variants


def main(data: str, trees: str | None, sizes: list[int], rounds: int, device: str) -> None:
    """Print a row for each task, batch size and variant. The parameters are the options."""
    corpus = load_corpus(Config(data=data, trees=trees), ("train",)).splits["train"]
    variants = build_variants(corpus, device)
    backends = {(str(v.model.config.precision), v.model.config.device) for v in variants}
    flop_rates = {backend: measure_peak_flop_rate(*backend) for backend in backends}
    # FLOP are counted in fp32, which pads no rows.
    reference_index = [variant.name for variant in variants].index("levels")
    table = Table("task", "batch", "variant", "precision", "tokens/s", "× textbook", "% of limit")
    for size in sizes:
        sentence_count = size * STEPS_BY_BATCH_SIZE[size]
        samples = [random.Random(seed).sample(corpus, sentence_count) for seed in range(1 + rounds)]
        token_count = sum(len(sentence.tokens) for sample in samples[1:] for sentence in sample)
        examples = [prepare_examples(variants[0].model, sample) for sample in samples]
        tasks = {  # each is [rounds, variants]
            "training": [[partial(v.train_epoch, e, size) for v in variants] for e in examples],
            "tagging": [[partial(v.tag_sentences, s, size) for v in variants] for s in samples],
        }
        for task, calls in tasks.items():
            round_seconds = np.array([[time_call(call, device) for call in row] for row in calls])
            total_seconds = round_seconds[1:].sum(0)
            flop_count = sum(count_matmul_flop(row[reference_index]) for row in calls[1:])
            for variant, seconds in zip(variants, total_seconds, strict=True):
                config, efficiency = variant.model.config, ""
                if variant.name == "levels":
                    min_seconds = flop_count / flop_rates[str(config.precision), config.device]
                    efficiency = f"{100 * min_seconds / seconds:.0f}"
                speed = f"{token_count / seconds:,.0f}", f"{total_seconds[0] / seconds:.2f}"
                table.add_row(task, str(size), variant.name, config.precision, *speed, efficiency)
            table.add_section()
    console = create_console()
    console.print(table)
    for (precision, device_name), rate in flop_rates.items():
        console.print(f"Matrix products, {device_name} {precision}: {rate / 1e9:.0f} GFLOP/s.")
    console.print(f"Threads: {torch.get_num_threads()}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="a corpus with trees")
    parser.add_argument("--trees", help="gold or auto, for CoNLL-2012")
    parser.add_argument(
        "--sizes",
        type=int,
        nargs="+",
        choices=STEPS_BY_BATCH_SIZE,
        default=list(STEPS_BY_BATCH_SIZE),
        help="batch sizes, in sentences",
    )
    parser.add_argument("--rounds", type=int, default=2, help="timed rounds after the warm-up")
    parser.add_argument("--device", default="cpu", help="the device of the levels variants")
    main(**vars(parser.parse_args()))
