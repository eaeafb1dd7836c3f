"""Resolves each row's options before training, with as few reads of the corpus as possible."""

from collections.abc import Hashable
from dataclasses import replace

from graph_ner.config import Config, VariantOptions
from graph_ner.errors import GraphNerError
from graph_ner.experiments.design import Row
from graph_ner.experiments.matching import find_hidden_size
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.models.build import build_model, get_model_class
from graph_ner.registry import is_custom_model
from graph_ner.runs.run_directory import RunMetadata
from graph_ner.training.initialization import create_model
from graph_ner.training.plan import (
    Plan,
    load_training_corpus,
    resolve_config,
)
from graph_ner.training.preparation import prepare_plan
from graph_ner.training.teacher_options import check_teacher_options

# These affect the network and its training, but not its data, trees or vectors.
NETWORK_OPTIONS = {*VariantOptions.model_fields} - {"words", "extra_width"}
NETWORK_OPTIONS |= {"model", "hidden", "layers", "dropout", "word_dropout", "learning_rate"}


class Planner:
    """Computes each row's run metadata. Rows that differ only in `NETWORK_OPTIONS` share a plan.

    Args:
        baseline: The row whose parameter count is the target of `match = true`.
    """

    def __init__(self, baseline: Row | None) -> None:
        self._baseline = baseline
        self._plans: dict[Hashable, Plan | GraphNerError] = {}
        self._vocabularies: dict[Hashable, Vocabulary] = {}

    def compute_target_parameters(self, row: Row) -> int | None:
        """Return the parameter count that `row` is matched to, or None if it is not matched."""
        if row.match != "baseline":
            return row.match
        if row is self._baseline or self._baseline is None:
            return None
        return self._count_parameters(self.resolve_metadata(self._baseline).config)

    def resolve_metadata(self, row: Row) -> RunMetadata:
        """Return the metadata that training will write for `row`, apart from the seed.

        Raises:
            GraphNerError: The options or the data of `row` are invalid.
        """
        config = row.config
        if target := self.compute_target_parameters(row):
            hidden = find_hidden_size(
                lambda size: self._count_parameters(row.config.replace(hidden=size)), target
            )
            config = config.replace(hidden=hidden)
        return self._get_plan(config).metadata

    def _count_parameters(self, config: Config) -> int:
        plan = self._get_plan(config)
        config = plan.metadata.config
        key = _get_plan_key(config), get_model_class(config.model).build_vocabulary.__qualname__
        if key not in self._vocabularies:
            # The word embedding table is not counted, and dominates the cost of building a model.
            self._vocabularies[key] = Vocabulary(
                **create_model(plan).vocabulary.model_dump() | {"word_counts": {}}
            )
        return build_model(config, self._vocabularies[key], plan.vectors).parameter_count

    def _get_plan(self, config: Config) -> Plan:
        """Return the cached plan for the data of `config`, with its `NETWORK_OPTIONS` applied."""
        config = resolve_config(config)
        key = _get_plan_key(config)
        if key not in self._plans:
            try:
                self._plans[key] = _load_plan(config)
            except GraphNerError as error:
                self._plans[key] = error
        plan = self._plans[key]
        if isinstance(plan, GraphNerError):
            raise plan
        self._plans[_get_plan_key(plan.metadata.config)] = plan  # for the resolved baseline
        network_options = config.model_dump(include=NETWORK_OPTIONS)
        config = resolve_config(plan.metadata.config.replace(**network_options))  # as training does
        return replace(plan, metadata=plan.metadata.model_copy(update={"config": config}))


def _get_plan_key(config: Config) -> Hashable:
    """Return what `prepare_plan` depends on: the other options, and the model's use of trees."""
    model_class = get_model_class(config.model)
    tree_usage = model_class.needs_trees(config), model_class.parses, model_class.reads_given_trees
    # A custom class has a fingerprint, and some models reject an encoder.
    model = config.model if is_custom_model(config.model) or config.encoder else None
    return config.model_dump_json(exclude=NETWORK_OPTIONS), model, tree_usage


def _load_plan(config: Config) -> Plan:
    check_teacher_options(config)
    if config.learns_from_teacher_only:
        raise GraphNerError("a row with a teacher needs a corpus to be scored on: data = PATH")
    plan = prepare_plan(config, load_training_corpus(config))
    if config.encoder:
        create_model(plan)  # records the encoder's fingerprint
    return plan
