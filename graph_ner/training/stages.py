"""The stages of a run: the built-in parser if it needs one, then the entity model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch

from graph_ner.graphs.example import Example
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.inference.label_schemes import check_label_scheme
from graph_ner.inference.predictor import predict_examples
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.inference.tree_resolver import TreeResolver
from graph_ner.models.model import Model
from graph_ner.models.parser import Parser
from graph_ner.models.transfer import copy_weights
from graph_ner.registry import create_parser_config
from graph_ner.runs.loading import load_parser
from graph_ner.runs.migration import hash_parser_words
from graph_ner.runs.networks import read_vocabulary, save_model_metadata, save_weights
from graph_ner.runs.run_directory import ModelPaths, Run
from graph_ner.scoring.calibration import FixedCalibrator
from graph_ner.sentence import Sentence, count_token_frequencies
from graph_ner.training.callbacks import Callback, EarlyStopping
from graph_ner.training.checkpointing import Checkpointing
from graph_ner.training.display import Display
from graph_ner.training.distributed import DistributedContext
from graph_ner.training.initialization import inherit_vocabulary
from graph_ner.training.objectives import BracketObjective, EntityObjective, Objective
from graph_ner.training.plan import Plan
from graph_ner.training.streams import ExampleStream, StudentStream
from graph_ner.training.trainer import Trainer

TITLES = {
    "model": "Training the entity model (scores on dev)",
    "parser": "Training the built-in parser, for raw text (bracket scores on dev)",
}
AGREEMENT_TITLE = "Training the entity model (agreement with the teacher on held-out text)"


@dataclass(frozen=True)
class StageRunner:
    """Trains the networks of `plan` into `run`, resuming each from its checkpoint if it has one."""

    run: Run
    plan: Plan
    distributed: DistributedContext
    display: Display

    def train(self, model: Model, callbacks: Sequence[Callback] = ()) -> None:
        """Train the parser, if the run has one, and then `model` with the user's `callbacks`."""
        plan = self.plan
        resolver = TreeResolver(self.run.config.lang, model_parses=model.parses)
        if plan.trees.has_parser:
            parser = self._copy_parser() if self.run.config.parser_from else self._train_parser()
            resolver.get_parser = lambda: parser

        def prepare_train(sentences: Sequence[Sentence]) -> list[Example]:
            parsed = resolver.resolve(plan.trees.train).apply(sentences)
            return prepare_examples(model, parsed, cache=True)

        gold = prepare_train(plan.gold)
        train = StudentStream(plan.labeled, gold, prepare_train) if plan.labeled else gold
        dev = prepare_examples(model, resolver.resolve(plan.trees.dev).apply(plan.dev), cache=True)
        if gold and (description := model.describe_examples(gold)):
            self.display.print_message(f"\n{description}")
        if plan.source and plan.kept_types:  # dev has no labels on which to fit them a threshold
            model.calibrator = FixedCalibrator(plan.source.tagger.model.calibration)
        self._fit(model, train, dev, EntityObjective(plan.kept_types), self.run.model, callbacks)
        if (threshold := model.calibration.reported_threshold) is not None and not plan.kept_types:
            message = f"Entities are kept from a score of {threshold:.2f}, which was best on dev."
            self.display.print_message(message)
        if model.parses and model.reads_given_trees and plan.trees.dev is None:
            self._report_own_trees(model, dev)

    def _train_parser(self) -> Parser:
        plan, config = self.plan, create_parser_config(self.run.config)
        vocabulary = self.distributed.broadcast_from_main(lambda: read_vocabulary(self.run.parser))
        torch.manual_seed(config.seed)
        sentences = plan.gold or plan.sample
        tagger = plan.source.tagger if plan.source else None
        source = tagger.parser if tagger and tagger.run.config.parser else None
        if vocabulary is None:
            vocabulary = Vocabulary.build(sentences)
            if source:
                vocabulary = inherit_vocabulary(
                    vocabulary, count_token_frequencies(sentences), source
                )
        parser = Parser(config=config, vocabulary=vocabulary, vectors=plan.vectors).to(
            config.device
        )
        if source:
            copy_weights(source, parser)
        train, dev = [*map(Example, sentences)], [*map(Example, plan.dev)]
        self._fit(parser, train, dev, BracketObjective(), self.run.parser)
        return parser

    def _copy_parser(self) -> Parser:
        config = self.run.config
        parser = load_parser(Run.open(str(config.parser_from)), self.plan.vectors, config)
        check_label_scheme(self.plan.dev, parser.vocabulary, "the parser's")
        if self.distributed.is_main_process:
            stored = hash_parser_words(parser, self.plan.vectors)
            save_model_metadata(self.run.parser, stored)
            save_weights(self.run.parser, stored)
        return parser

    def _fit(
        self,
        model: Model,
        train: Sequence[Example] | ExampleStream,
        dev: Sequence[Example],
        objective: Objective,
        paths: ModelPaths,
        callbacks: Sequence[Callback] = (),
    ) -> None:
        is_agreement = paths.name == "model" and self.run.config.scores_agreement
        title = AGREEMENT_TITLE if is_agreement else TITLES[paths.name]
        with self.display.report_progress(title) as reporter:
            built_in = [Checkpointing(paths), EarlyStopping(model.config.patience), reporter]
            Trainer(
                model,
                model.config,
                objective=objective,
                callbacks=[*built_in, *callbacks],
                distributed=self.distributed,
            ).fit(train, dev)

    def _report_own_trees(self, model: Model, dev: Sequence[Example]) -> None:
        """Dev was scored on the corpus's trees, but raw text gets the model's own."""
        predictions = predict_examples(model, [replace(e, nodes=None, symbols=None) for e in dev])
        entities, brackets = (
            objective.score(dev, predictions)
            for objective in (EntityObjective(self.plan.kept_types), BracketObjective())
        )
        self.display.print_message(
            f"On its own parser's trees, as for raw text: {self.run.config.dev_score_name} "
            f"{entities.f1:.1f}, with a bracket F1 of {brackets.f1:.1f}."
        )
