"""The expected duration of a run with a teacher, from short timings on this machine."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

import torch

from graph_ner.document import group_by_document
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.models.compute import use_threads
from graph_ner.models.embeddings.pretrained import PretrainedEncoder
from graph_ner.models.model import Model
from graph_ner.sentence import Sentence, count_tokens
from graph_ner.text.tokenization import TokenizerSpec
from graph_ner.training.plan import Plan
from graph_ner.training.streams import count_gold_repeats
from graph_ner.training.teacher_training import get_teacher_options
from graph_ner.training.trainer import Trainer, compute_default_epochs

FIRST_PROBE_TOKENS = 200
MIN_PROBE_SECONDS = 0.5
PROBE_BATCH_COUNT = 3
OVERHEAD_FACTOR = 1.2
"""For what is not timed: reading shards, scoring dev, and the network above an encoder."""


def describe_expected_time(
    plan: Plan, model: Model, tokenizer: TokenizerSpec, process_count: int
) -> str:
    """Return a line with the expected minutes of each stage, if nothing is cached.

    Args:
        plan: A run with a teacher.
        model: A student to time. Its weights change.
        tokenizer: The student's.
        process_count: The number of processes under torchrun, or 1.
    """
    distillation, config = plan.distillation, plan.metadata.config
    assert distillation is not None
    if plan.teacher_encoder:
        label: Callable[[list[Sentence]], object] = partial(_encode, plan.teacher_encoder, model)
    else:
        label = partial(
            distillation.create_labeler(tokenizer, plan.source_trees).label, cache=False
        )
    label_seconds = _time_per_token(label, distillation.text[0])
    step_seconds = _time_training(model, plan.train) / process_count
    text_tokens, gold_tokens = distillation.text.token_count, count_tokens(plan.gold)
    stages = {}
    if plan.teacher_encoder:
        encoding = (gold_tokens + count_tokens(plan.dev)) * label_seconds / torch.get_num_threads()
        epochs = compute_default_epochs(len(plan.gold), get_teacher_options(config)["batch_size"])
        stages["teacher"] = encoding + epochs * gold_tokens * step_seconds
    stages["labelling"] = text_tokens * label_seconds / distillation.worker_count / process_count
    epoch_tokens = text_tokens + gold_tokens * count_gold_repeats(gold_tokens, text_tokens)
    stages["student"] = (config.epochs or 0) * epoch_tokens * step_seconds
    parts = ", ".join(f"{name} {_format_minutes(seconds)}" for name, seconds in stages.items())
    return (
        f"Expected time: about {_format_minutes(sum(stages.values()))} minutes ({parts}), "
        "less what is cached. --max-unlabeled-tokens changes it."
    )


def _format_minutes(seconds: float) -> str:
    minutes = OVERHEAD_FACTOR * seconds / 60
    return f"{minutes:.1f}" if minutes < 10 else f"{minutes:,.0f}"


@torch.inference_mode()
def _encode(encoder: PretrainedEncoder, model: Model, sentences: list[Sentence]) -> None:
    with model.use_precision(), use_threads(1):
        encoder.to(model.device)([document.tokens for document in group_by_document(sentences)])


def _time_per_token(label: Callable[[list[Sentence]], object], shard: list[Sentence]) -> float:
    """Time ever longer prefixes of `shard`, so that neither a CPU nor a GPU is misjudged."""
    label(shard[:1])  # loads the models
    ends, token_limit = list(accumulate(len(s.tokens) for s in shard)), FIRST_PROBE_TOKENS
    while True:
        sentences = shard[: 1 + sum(end < token_limit for end in ends)]
        start_time = time.perf_counter()
        label(sentences)
        seconds = time.perf_counter() - start_time
        if seconds >= MIN_PROBE_SECONDS or len(sentences) == len(shard):
            return seconds / count_tokens(sentences)
        token_limit *= 4


def _time_training(model: Model, sentences: Sequence[Sentence]) -> float:
    """Return the seconds per token of the fastest of a few steps, on sentences of median length."""
    size, by_length = model.config.batch_size, sorted(sentences, key=lambda s: len(s.tokens))
    first = max(0, (len(by_length) - size) // 2)
    examples = prepare_examples(model, by_length[first : first + size])
    trainer, durations = Trainer(model.train(), model.config), []
    for _ in range(PROBE_BATCH_COUNT):
        start_time = time.perf_counter()
        trainer.compute_gradients(examples)
        trainer.optimizer.step()
        durations.append(time.perf_counter() - start_time)
    return min(durations) / sum(map(len, examples))
