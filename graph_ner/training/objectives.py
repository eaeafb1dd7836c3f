"""Objectives: the loss that training minimises, and the dev score that selects an epoch."""

from abc import ABC, abstractmethod
from collections.abc import Container, Sequence
from dataclasses import replace

from torch import Tensor, nn

from graph_ner.graphs.batch import Batch
from graph_ner.graphs.example import Example
from graph_ner.prediction import Prediction
from graph_ner.scoring.brackets import score_brackets
from graph_ner.scoring.scores import Counts, score_predictions


class Objective(ABC):
    """What a `Trainer` optimises."""

    def compute_loss(self, network: nn.Module, batch: Batch) -> Tensor:
        """Return the scalar loss, summed over `batch`. By default it is the model's own.

        Args:
            network: The model, wrapped in `DistributedDataParallel` under torchrun.
            batch: This process's shard of the batch.
        """
        return network(batch)

    @abstractmethod
    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Counts:
        """Compare `predictions` with the dev `examples`. The best F1 selects the epoch."""


class EntityObjective(Objective):
    """Selects by exact-match entity F1, without the predictions of `ignored_types`."""

    def __init__(self, ignored_types: Container[str] = ()) -> None:
        self._ignored_types = ignored_types

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Counts:
        scored = [
            replace(p, entities=[e for e in p.entities if e.label not in self._ignored_types])
            for p in predictions
        ]
        return score_predictions(scored).total


class BracketObjective(Objective):
    """Selects by labelled bracket F1."""

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Counts:
        gold = (example.sentence for example in examples)
        return score_brackets(gold, (prediction.sentence for prediction in predictions)).total
