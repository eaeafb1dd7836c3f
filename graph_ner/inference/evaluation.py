"""Applying a run to a split of a corpus, and scoring it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from graph_ner.config import DataOptions
from graph_ner.corpora.corpus import SPLITS, Corpus, compute_fingerprint
from graph_ner.corpora.loading import load_corpus, resolve_training_options
from graph_ner.errors import GraphNerError, create_unknown_name_error
from graph_ner.inference.tagger import Tagger
from graph_ner.inference.training_overlap import describe_training_overlap, is_training_file
from graph_ner.inference.tree_providers import BUILTIN
from graph_ner.inference.tree_resolver import (
    check_tree_source,
    describe_ontonotes_overlap,
    is_spacy_source,
)
from graph_ner.models.compute import use_threads
from graph_ner.runs.paths import check_resolved
from graph_ner.runs.run_directory import Run
from graph_ner.scoring.brackets import compute_tag_accuracy, score_brackets
from graph_ner.scoring.calibration import compute_calibration_error
from graph_ner.scoring.coverage import compute_recall_ceiling
from graph_ner.scoring.error_causes import count_causes
from graph_ner.scoring.scores import Scores, score_predictions
from graph_ner.sentence import Sentence
from graph_ner.text.tokenization import add_joined_text
from graph_ner.trees.trivial import TRIVIAL_SHAPES

SPLIT_NAMES = {"development": "dev", "valid": "dev", "validation": "dev"}


@dataclass
class EvaluationSplit:
    """One split of a corpus, ready for a run to predict.

    Attributes:
        corpus: The corpus's name.
        name: `train`, `dev` or `test`.
        sentences: With the requested trees; without any where the model parses for itself.
        original_sentences: The same sentences with the corpus's own trees.
        train_trees: The source of the run's training trees.
        test_trees: The source of the trees in this evaluation.
        notes: Warnings for the user.
        reader_notes: Those of `notes` that may quote the corpus's paths and words.
    """

    corpus: str
    name: str
    sentences: list[Sentence]
    original_sentences: list[Sentence]
    train_trees: str | None
    test_trees: str | None
    notes: list[str]
    reader_notes: list[str]

    @property
    def description(self) -> str:
        """The corpus, the split and both tree sources, in one line."""
        trees = f"trained on {self.train_trees} trees, tested on {self.test_trees} trees"
        return f"{self.corpus}, {self.name}; {trees if self.train_trees else 'no trees'}"


def load_split(tagger: Tagger, split: str, **data_options: Any) -> EvaluationSplit:
    """Read a split, and give it the trees with which the run is scored.

    Args:
        tagger: The run.
        split: `train`, `dev` or `test`.
        **data_options: Fields of `DataOptions`. Without a path, the run's own corpus is read.

    Raises:
        GraphNerError: The split is missing or empty, or the requested trees are unavailable.
    """
    run, split = tagger.run, SPLIT_NAMES.get(split, split)
    if split not in SPLITS:
        raise create_unknown_name_error("split", split, SPLITS)
    requested_trees = data_options.get("trees")
    check_tree_source(requested_trees)
    corpus, is_own_corpus = _load_corpus(run, split, data_options)
    original_sentences, notes = corpus.splits[split], list(corpus.notes)
    if not original_sentences:
        raise GraphNerError(f"the {split} split of {corpus.name} is empty")
    trained_fingerprints, fingerprint = (
        run.metadata.fingerprints,
        compute_fingerprint(original_sentences),
    )
    if (
        is_own_corpus
        and not requested_trees
        and trained_fingerprints.get(split, fingerprint) != fingerprint
    ):
        notes.append(f"The {split} split has changed since this run was trained.")
    if split != "train" and fingerprint == trained_fingerprints.get("train"):
        notes.append("This run was trained on exactly these sentences.")
    elif split != "train" and not is_own_corpus:
        notes += describe_training_overlap(run, original_sentences)

    provider = tagger.tree_resolver.select_for_evaluation(
        requested_trees, corpus, tagger.model, is_own_corpus=is_own_corpus
    )
    with use_threads(tagger.model.config.threads):
        sentences, trees = provider.apply(original_sentences, cache=True), provider.name
    notes += describe_ontonotes_overlap(trees, corpus) + _describe_unknown_types(
        tagger, original_sentences
    )
    return EvaluationSplit(
        corpus.name, split, sentences, original_sentences, run.trees, trees, notes, corpus.notes
    )


def _load_corpus(run: Run, split: str, data_options: dict[str, Any]) -> tuple[Corpus, bool]:
    """Read `split`, and tell whether it comes from the run's own corpus.

    The file from which the run held out its dev split is split again, under any name.
    Otherwise all of it would pass for the split.
    """
    saved_options = run.config.data_options.model_dump()
    path_options = {name for name in ("data", *SPLITS) if data_options.get(name)}
    if not path_options:
        if run.config.learns_from_teacher_only and not saved_options[split]:
            raise GraphNerError(
                f"{run.directory} learned from a teacher alone, and has no labelled {split} "
                "split. Give a corpus: --data PATH"
            )
        check_resolved(
            {name: value for name, value in saved_options.items() if name not in data_options},
            run.directory,
            advice="Give the corpus to score: --data PATH",
        )
        return load_corpus(
            resolve_training_options(DataOptions.parse(saved_options | data_options)), (split,)
        ), True
    # The version determines which sentences are held out of a directory without a dev split.
    inherited = {name: saved_options[name] for name in ("lang", "preprocessing_version")}
    options = DataOptions.parse(inherited | data_options)
    if path_options == {"data"} and not run.config.dev and resolve_training_options(options).train:
        training_options = DataOptions.parse(
            saved_options | {"train": None, "test": None} | data_options
        )
        if is_training_file(run, resolve_training_options(training_options)):
            if split == "test":
                check_resolved({"test": run.config.test}, run.directory)
                training_options = training_options.replace(test=run.config.test)
            return load_corpus(resolve_training_options(training_options), (split,)), True
    return load_corpus(options, (split,)), False


def evaluate_split(tagger: Tagger, split: EvaluationSplit) -> dict[str, Any]:
    """Score `tagger` on the tokens of `split`. Return the object of `--mode evaluate --json`."""
    predictions = tagger.predict(split.sentences, cache=True)
    report = _build_report(tagger, split, score_predictions(predictions), split.test_trees)
    report["outermost"] = score_predictions(predictions, outermost_only=True).total.to_dict()
    report["recall_ceiling"] = compute_recall_ceiling(predictions)
    report["calibration_error"] = compute_calibration_error(predictions)
    report["errors"] = count_causes(predictions)
    if split.test_trees == BUILTIN and split.train_trees not in TRIVIAL_SHAPES:
        has_gold = any(sentence.tree for sentence in split.original_sentences)
        parsed = [prediction.sentence for prediction in predictions]
        if has_gold and not is_spacy_source(split.train_trees):
            brackets = score_brackets(split.original_sentences, parsed).total.to_dict()
            report["parser"] = brackets | {
                "tag_accuracy": compute_tag_accuracy(split.original_sentences, parsed)
            }
    return report


def evaluate_raw(tagger: Tagger, split: EvaluationSplit) -> dict[str, Any]:
    """Score `tagger` on the text of `split`, with the run's own tokens, sentences and trees."""
    sentences = [add_joined_text(sentence) for sentence in split.original_sentences]
    tagged_texts = tagger.pipe(sentence.get_text_offsets()[0] for sentence in sentences)
    scores = Scores()
    for sentence, tagged in zip(sentences, tagged_texts, strict=True):
        scores.add(sentence.get_character_spans(), tagged.spans)
    report = _build_report(tagger, split, scores, tagger.run.metadata.raw_trees)
    report["raw"] = True
    if any(sentence.text is None for sentence in split.original_sentences):
        report["notes"].append("The corpus has no text, so its tokens were joined into one.")
    return report


def _build_report(
    tagger: Tagger, split: EvaluationSplit, scores: Scores, trees: str | None
) -> dict[str, Any]:
    return {
        "run": str(tagger.run.directory),
        "model": tagger.run.config.model,
        "data": split.corpus,
        "split": split.name,
        "train_trees": split.train_trees,
        "test_trees": trees,
        **scores.total.to_dict(),
        "types": {label: counts.to_dict() for label, counts in sorted(scores.types.items())},
        "notes": list(split.notes),
    }


def _describe_unknown_types(tagger: Tagger, sentences: Sequence[Sentence]) -> list[str]:
    type_counts = Counter(e.label for s in sentences for e in (*s.entities, *s.unaligned))
    unknown_types = sorted(set(type_counts) - set(tagger.types))
    if not unknown_types:
        return []
    return [
        f"The data has types that the model does not know: {', '.join(unknown_types)}. Their "
        f"{sum(type_counts[label] for label in unknown_types):,} entities count as missed. "
        f"The model's types are: {', '.join(tagger.types)}."
    ]
