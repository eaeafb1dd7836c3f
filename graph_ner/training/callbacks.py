"""Callbacks: code that a `Trainer` calls at fixed points of training."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graph_ner.training.trainer import Trainer

MIN_UPDATES = 500
"""A small corpus gets more epochs to reach this many updates, and no run stops before it."""


class Callback:
    """Override any of the hooks. Each receives the trainer, and runs in every process."""

    def on_train_start(self, trainer: "Trainer") -> None:
        """Called before the first epoch. A resumed run already has its `trainer.history`."""

    def on_step_end(self, trainer: "Trainer") -> None:
        """Called after each optimiser step."""

    def on_epoch_end(self, trainer: "Trainer") -> None:
        """Called after dev is scored. The epoch's row is `trainer.history[-1]`."""

    def on_train_end(self, trainer: "Trainer") -> None:
        """Called after the last epoch, unless an exception ended training."""


class EarlyStopping(Callback):
    """Stops after `patience` epochs without a better dev F1.

    It never stops before `MIN_UPDATES` updates or half of the epochs: dev scores fluctuate while
    the learning rate is high, and most of the gain comes as it decays.
    """

    def __init__(self, patience: int) -> None:
        self.patience = patience

    def on_train_start(self, trainer: "Trainer") -> None:
        self.on_epoch_end(trainer)  # a resumed run may have been interrupted after its last epoch

    def on_epoch_end(self, trainer: "Trainer") -> None:
        epoch_count = len(trainer.history)
        min_epochs = trainer.first_epoch + math.ceil(MIN_UPDATES / trainer.steps_per_epoch)
        has_plateaued = epoch_count - max(trainer.best_epoch, min_epochs) >= self.patience
        if has_plateaued and 2 * epoch_count >= trainer.first_epoch + trainer.epochs:
            trainer.should_stop = True
