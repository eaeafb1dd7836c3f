"""The one training loop, for every model and for the parser."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from graph_ner.config import TrainingOptions
from graph_ner.errors import GraphNerError
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.batching import BatchSampler
from graph_ner.graphs.capitalization import change_case
from graph_ner.graphs.example import Example
from graph_ner.inference.predictor import predict_examples
from graph_ner.models.model import Model
from graph_ner.runs.run_directory import find_best_epoch
from graph_ner.scoring.scores import Counts
from graph_ner.training.callbacks import MIN_UPDATES, Callback
from graph_ner.training.distributed import DistributedContext
from graph_ner.training.objectives import EntityObjective, Objective
from graph_ner.training.optimizer import Optimizer, compute_rate_factor
from graph_ner.training.streams import ExampleStream

DEFAULT_EPOCHS, STUDENT_EPOCHS, MAX_DEFAULT_EPOCHS = 10, 6, 100


def compute_default_epochs(
    sentence_count: int, batch_size: int, minimum: int = DEFAULT_EPOCHS
) -> int:
    """Return `minimum` epochs, or more where that gives fewer than `MIN_UPDATES` updates."""
    required = math.ceil(MIN_UPDATES / math.ceil(sentence_count / batch_size))
    return min(max(minimum, required), MAX_DEFAULT_EPOCHS)


class Trainer:
    """Trains a model. Saving, early stopping and progress output are callbacks.

    Args:
        model: The network, on its device.
        options: The epochs, batch size, learning rate and seed.
        objective: The loss and the dev score; by default `EntityObjective`.
        callbacks: Called in this order at each hook.
        initial_weights: A state dict to start from. Parameters that it lacks keep their values.
        distributed: The process group; by default this process alone.

    Attributes:
        history: One row for each finished epoch: epoch, loss, precision, recall, f1 and seconds.
        epochs: The number of epochs at which the learning-rate schedule ends.
        first_epoch: The number of epochs at which it starts; above 0 in an extended run.
        steps_per_epoch: The nominal number of batches in an epoch.
        step: The number of nominal steps taken, out of `epochs * steps_per_epoch`.
        should_stop: Set it in a callback to end training after the current epoch.
    """

    def __init__(
        self,
        model: Model,
        options: TrainingOptions,
        *,
        objective: Objective | None = None,
        callbacks: Sequence[Callback] = (),
        initial_weights: Mapping[str, Tensor] | None = None,
        distributed: DistributedContext | None = None,
    ) -> None:
        if initial_weights is not None:
            unknown_names = model.load_state_dict(initial_weights, strict=False).unexpected_keys
            if unknown_names:
                raise GraphNerError(f"initial_weights: the model has no {unknown_names[0]}")
        self.model, self.options, self.callbacks = model, options, callbacks
        self.objective = objective or EntityObjective()
        self.distributed = distributed or DistributedContext()
        self.optimizer = Optimizer(model, learning_rate=options.learning_rate)
        self.history: list[dict[str, Any]] = []
        self.epochs = self.first_epoch = self.steps_per_epoch = self.step = 0
        self.should_stop = False
        self._network: nn.Module = self.distributed.wrap_model(model)

    @property
    def best_epoch(self) -> int:
        """The epoch with the best dev F1, counted from 1; 0 before the first has ended."""
        return find_best_epoch(self.history)["epoch"] if self.history else 0

    def fit(self, train: Sequence[Example] | ExampleStream, dev: Sequence[Example]) -> None:
        """Train on `train`, and score on `dev` after each epoch.

        Raises:
            GraphNerError: A gradient is not finite.
        """
        batch_size = self.options.batch_size
        self.epochs = self.options.epochs or compute_default_epochs(len(train), batch_size)
        self.steps_per_epoch = math.ceil(len(train) / batch_size)
        self._call_hook("on_train_start")
        while len(self.history) < self.epochs and not self._is_stop_requested():
            start_time = time.perf_counter()
            loss = self._train_epoch(train)
            counts = self._evaluate(dev)
            self.history.append(
                {
                    "epoch": len(self.history) + 1,
                    "loss": loss,
                    "precision": counts.precision,
                    "recall": counts.recall,
                    "f1": counts.f1,
                    "seconds": time.perf_counter() - start_time,
                }
            )
            self._call_hook("on_epoch_end")
        self._call_hook("on_train_end")

    def compute_gradients(self, examples: Sequence[Example]) -> float:
        """Backpropagate the loss per token of one batch, which the processes shard between them.

        Returns:
            The summed loss of this process's shard.
        """
        indices = self._get_shard(examples)
        # A process with an empty shard must still join the all-reduce of the gradients.
        batch = Batch([examples[index] for index in indices or [0]], self.model.device)
        with self.model.use_precision():
            loss = self.objective.compute_loss(self._network, batch) * bool(indices)
        (loss * self.distributed.size / sum(map(len, examples))).backward()
        return loss.item()

    def _train_epoch(self, train: Sequence[Example] | ExampleStream) -> float:
        """Return the mean loss per token."""
        epoch = len(self.history)
        # Seeding by epoch lets a resumed run repeat an uninterrupted one.
        generator = np.random.default_rng([self.options.seed, epoch])
        torch.manual_seed(int(generator.integers(2**32)) + self.distributed.rank)
        self.model.train()
        first_step = start = epoch * self.steps_per_epoch
        loss, token_count, sentence_count = 0.0, 0, 0
        for block in train.read_blocks(generator) if isinstance(train, ExampleStream) else [train]:
            token_count += sum(map(len, block))
            sentence_count += len(block)
            stop = first_step + self.steps_per_epoch * sentence_count // len(train)
            examples = self._augment_case(block, generator)
            loss += self._train_block(examples, range(start, stop), generator)
            start = stop
        return sum(self.distributed.gather(loss)) / token_count

    def _augment_case(
        self, examples: Sequence[Example], generator: np.random.Generator
    ) -> Sequence[Example]:
        if not (rate := self.options.case_augmentation):
            return examples
        return [
            replace(e, forms=change_case(e.sentence.tokens, generator)) if draw < rate else e
            for e, draw in zip(examples, generator.random(len(examples)), strict=True)
        ]

    def _train_block(
        self, examples: Sequence[Example], steps: range, generator: np.random.Generator
    ) -> float:
        """Train on `examples` over the nominal `steps`, and return the summed loss."""
        sampler = BatchSampler(examples, keep_documents=self.model.batches_documents)
        batches = sampler.sample(sum(map(len, examples)) / max(1, len(steps)), generator)

        def get_step(batch_index: int) -> int:
            """The number of batches varies by epoch, so it is mapped onto the nominal steps."""
            return steps.start + batch_index * len(steps) // len(batches)

        offset = self.first_epoch * self.steps_per_epoch
        step_count = self.epochs * self.steps_per_epoch - offset
        self.optimizer.set_schedule(lambda i: compute_rate_factor(get_step(i) - offset, step_count))
        loss = 0.0
        for batch_index, indices in enumerate(batches):
            loss += self.compute_gradients([examples[index] for index in indices])
            if not self.optimizer.step():
                raise GraphNerError(
                    f"the loss is no longer finite in epoch {len(self.history) + 1}. "
                    + ("The best model so far is kept. " if self.history else "")
                    + f"Try a --learning-rate below {self.options.learning_rate}."
                )
            self.step = get_step(batch_index) + 1
            self._call_hook("on_step_end")
        return loss

    def _evaluate(self, examples: Sequence[Example]) -> Counts:
        """Score the dev split, and fit the model's calibration on it."""
        model = self.model
        model.calibration = model.calibrator.search_calibration
        indices = self._get_shard(examples)
        shard = zip(indices, predict_examples(model, [examples[i] for i in indices]), strict=True)
        by_index = {i: p for part in self.distributed.gather(list(shard)) for i, p in part}
        model.calibration, predictions = model.calibrator.fit(
            [by_index[index] for index in range(len(examples))], model.decoding
        )
        return self.objective.score(examples, predictions)

    def _get_shard(self, examples: Sequence[Example]) -> list[int]:
        sampler = BatchSampler(examples, keep_documents=self.model.batches_documents)
        return sampler.get_shard(self.distributed.rank, self.distributed.size)

    def _is_stop_requested(self) -> bool:
        """In any process: one that stopped alone would leave the others waiting."""
        return any(self.distributed.gather(self.should_stop))

    def _call_hook(self, name: str) -> None:
        for callback in self.callbacks:
            getattr(callback, name)(self)
