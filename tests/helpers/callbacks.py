"""Callbacks for tests."""

from graph_ner.training.callbacks import Callback


class InterruptAfterEpoch(Callback):
    """Raises `KeyboardInterrupt` once `epoch` is saved."""

    def __init__(self, epoch):
        self.epoch = epoch

    def on_epoch_end(self, trainer):
        if len(trainer.history) == self.epoch:
            raise KeyboardInterrupt
