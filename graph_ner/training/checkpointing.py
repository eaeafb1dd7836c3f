"""The callback that saves and restores training."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from torch import Tensor

from graph_ner.runs.networks import save_model_metadata, save_weights, set_weights
from graph_ner.runs.run_directory import ModelPaths, Run
from graph_ner.runs.tensors import load_tensors, save_tensors
from graph_ner.training.callbacks import Callback
from graph_ner.utils.files import write_text

if TYPE_CHECKING:
    from graph_ner.training.trainer import Trainer


class Checkpointing(Callback):
    """Resumes from the checkpoint in `paths`, saves each epoch, and loads the best at the end."""

    def __init__(self, paths: ModelPaths) -> None:
        self.paths = paths

    def on_train_start(self, trainer: "Trainer") -> None:
        path = self.paths.checkpoint
        checkpoint = trainer.distributed.broadcast_from_main(
            lambda: load_tensors(path) if path.exists() else None
        )
        if checkpoint:
            tensors, metadata = checkpoint
            trainer.model.load_state_dict(_select_by_prefix(tensors, "model."))
            trainer.optimizer.load_state(_select_by_prefix(tensors, "optimizer."))
            trainer.history = metadata["history"]
            trainer.first_epoch = metadata.get("first_epoch", 0)
            trainer.should_stop = metadata.get("is_complete", False)
        elif trainer.distributed.is_main_process:
            save_model_metadata(self.paths, trainer.model)

    def on_epoch_end(self, trainer: "Trainer") -> None:
        if not trainer.distributed.is_main_process:
            return
        if trainer.best_epoch == len(trainer.history):
            save_weights(self.paths, trainer.model)
        write_text(self.paths.metrics, "".join(json.dumps(row) + "\n" for row in trainer.history))
        tensors = {f"model.{name}": value for name, value in trainer.model.state_dict().items()}
        tensors |= {f"optimizer.{k}": value for k, value in trainer.optimizer.get_state().items()}
        # Written last, so that an interruption before it only repeats the epoch.
        metadata = {"history": trainer.history, "first_epoch": trainer.first_epoch}
        save_tensors(self.paths.checkpoint, tensors, metadata)

    def on_train_end(self, trainer: "Trainer") -> None:
        best = trainer.distributed.broadcast_from_main(lambda: load_tensors(self.paths.weights))
        set_weights(trainer.model, *best)


def reopen_run(run: Run) -> None:
    """Write checkpoints from which the finished `run` continues with its best weights.

    The entity model gets a new optimiser and learning-rate schedule. The parser stays as it is.
    """
    for paths in (run.model, run.parser):
        if paths.metrics.exists():
            history = paths.read_history()
            tensors = {f"model.{name}": t for name, t in load_tensors(paths.weights)[0].items()}
            metadata = {"history": history, "first_epoch": len(history)}
            save_tensors(paths.checkpoint, tensors, metadata | {"is_complete": paths == run.parser})


def _select_by_prefix(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): value for k, value in tensors.items() if k.startswith(prefix)}
