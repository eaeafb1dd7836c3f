"""Show predictions on their trees, with the cause of each error."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graph_ner.cli.arguments import (
    add_run_arguments,
    add_split_arguments,
    get_explicit_options,
    get_load_options,
)
from graph_ner.cli.loading import load_tagger
from graph_ner.cli.streams import open_output
from graph_ner.config import DataOptions
from graph_ner.corpora.loading import SAMPLE_DIRECTORY
from graph_ner.document import group_by_document
from graph_ner.errors import GraphNerError, create_unknown_name_error
from graph_ner.runs.run_directory import Run
from graph_ner.sentence import Sentence
from graph_ner.utils.files import check_not_an_input, write_text
from graph_ner.utils.terminal import create_console, print_message
from graph_ner.viz.console import print_differences, print_sentence
from graph_ner.viz.figure import write_figure
from graph_ner.viz.network import write_graphml
from graph_ner.viz.report import render_report
from graph_ner.viz.results import RunResults
from graph_ner.viz.sentence_view import SentenceView

if TYPE_CHECKING:
    from graph_ner.inference.tagger import Tagger

DEFAULT_SPLIT = "dev"
FIGURE_SUFFIXES = (".svg", ".png", ".pdf")
SINGLE_SENTENCE_SUFFIXES = (*FIGURE_SUFFIXES, ".graphml")
OUTPUT_SUFFIXES = (".html", *SINGLE_SENTENCE_SUFFIXES)
CORPUS_OPTIONS = {"data", "train", "dev", "test"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `--mode visualize` to `parser`."""
    add_run_arguments(parser)
    parser.add_argument("--text", help="tag this text instead of a split")
    parser.add_argument(
        "--sentence",
        type=int,
        metavar="N",
        help="zero-based sentence index (default: 0, or all for a report, a comparison "
        "or --text in the terminal)",
    )
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help=".html for a report; .svg, .png, .pdf or .graphml for one sentence "
        "(default: the terminal)",
    )
    parser.add_argument(
        "--compare",
        type=Path,
        metavar="RUN",
        help="a second run: list the sentences in which its entities differ from those of --run",
    )
    parser.add_argument(
        "--edges", action="store_true", help="in a figure, draw both edge types as arrows"
    )
    add_split_arguments(parser, default=DEFAULT_SPLIT)


def run(arguments: argparse.Namespace) -> None:
    """Tag the sentences that `arguments` selects, and print or write the visualisation."""
    suffix = arguments.output.suffix.lower() if arguments.output else ""
    _validate_arguments(arguments, suffix)
    runs = [Run.open(directory) for directory in (arguments.run, arguments.compare) if directory]
    defaults_to_all = suffix == ".html" or (not suffix and (arguments.compare or arguments.text))
    sentence_index = arguments.sentence
    if sentence_index is None and not defaults_to_all:
        sentence_index = 0
    results = [_compute_results(arguments, run, runs, sentence_index) for run in runs]
    with open_output(None):  # the encoding of a redirected stdout may lack box-drawing characters
        _write_output(results, suffix, arguments)


def _write_output(results: list[RunResults], suffix: str, arguments: argparse.Namespace) -> None:
    primary, console = results[0], create_console()
    if not suffix and arguments.compare:
        print_differences(console, *results)
    elif not suffix:
        for index, prediction in enumerate(primary.predictions, primary.first_index):
            view = SentenceView.from_prediction(prediction, primary.has_gold)
            print_sentence(console, view, index)
    elif suffix == ".html":
        write_text(arguments.output, render_report(*results))
    elif suffix == ".graphml":
        write_graphml(primary.predictions[0], arguments.output, has_gold=primary.has_gold)
    else:
        options = {"has_gold": primary.has_gold, "show_edges": arguments.edges}
        _print_warnings(write_figure(primary.predictions[0], arguments.output, **options))
    if suffix or not arguments.compare:
        print_message(console, primary.description, "dim")
    if suffix:
        print_message(console, f"Wrote {arguments.output}")


def _validate_arguments(arguments: argparse.Namespace, suffix: str) -> None:
    """Reject invalid options before a run is loaded. `suffix` is empty for terminal output."""
    output, data_options = arguments.output, get_explicit_options(arguments, DataOptions)
    if output and suffix not in OUTPUT_SUFFIXES:
        error = create_unknown_name_error("file type", suffix, OUTPUT_SUFFIXES)
        raise GraphNerError(f"--output {output}: {error}")
    if arguments.compare and suffix in SINGLE_SENTENCE_SUFFIXES:
        raise GraphNerError(f"--compare requires terminal output or an .html file, not {suffix}")
    if arguments.edges and suffix not in FIGURE_SUFFIXES:
        raise GraphNerError("--edges requires --output with an .svg, .png or .pdf file")
    if arguments.text is not None:
        if not arguments.text.strip():
            raise GraphNerError("--text is empty")
        if data_options or arguments.split != DEFAULT_SPLIT:
            option = next(iter(data_options), "split").replace("_", "-")
            raise GraphNerError(f"--text replaces the corpus and cannot be used with --{option}")
    if output:
        options = DataOptions.parse(data_options)
        paths = (options.data, *options.train_paths, options.dev, options.test)
        check_not_an_input(output, *(Path(path) for path in paths if path))


def _compute_results(
    arguments: argparse.Namespace, run: Run, runs: list[Run], sentence_index: int | None
) -> RunResults:
    """Tag the sentence at `sentence_index`, or all if it is None, with `run`, one of `runs`."""
    tagger = _load_run_tagger(arguments, run, runs)
    if arguments.text is None:
        from graph_ner.inference.evaluation import load_split

        split = load_split(tagger, arguments.split, **_get_data_options(arguments, run, runs[0]))
        prefix = f"{run.directory}: " if arguments.compare else ""
        _print_warnings([prefix + note for note in split.notes])
        sentence_count = len(split.sentences)
        _check_sentence_index(sentence_index, sentence_count, f"the {split.name} split")
        if sentence_index is None:
            predictions = tagger.predict(split.sentences, cache=True)
        else:
            # A model may use the other sentences of the document as context.
            start, end = _find_document_bounds(sentence_index, split.sentences)
            document_predictions = tagger.predict(split.sentences[start:end], cache=False)
            predictions = [document_predictions[sentence_index - start]]
        # Reports are distributed, so the description omits the corpus's local path.
        description = replace(split, corpus=Path(split.corpus).name or split.corpus).description
    else:
        tagged = tagger(arguments.text).sentences
        sentence_count = len(tagged)
        _check_sentence_index(sentence_index, sentence_count, "--text")
        predictions = [
            replace(prediction, sentence=replace(prediction.sentence, document=None))
            for prediction in (tagged if sentence_index is None else [tagged[sentence_index]])
        ]
        trees = f"; trained on {run.trees} trees, tagged on {run.metadata.raw_trees} trees"
        description = "your text" + (trees if run.trees else "")
    if sentence_index is not None and sentence_count > 1:
        description += f"; only sentence {sentence_index}, of 0 to {sentence_count - 1}"
    return RunResults(
        name=_get_display_name(run, runs),
        description=f"{run.config.model} on {description}",
        predictions=predictions,
        has_gold=arguments.text is None,
        first_index=sentence_index or 0,
        history=run.history,
        uses_siblings=run.config.siblings,
    )


def _load_run_tagger(arguments: argparse.Namespace, run: Run, runs: list[Run]) -> "Tagger":
    """Load `run` with only the overrides that apply to it.

    `--model` applies to the runs that were trained with that class, or to all if none was.
    `--vectors` and `--encoder` apply to the runs with the same stored value as the first run.
    """
    options = get_load_options(arguments)
    class_name = _get_class_name(arguments.model or "")
    model_runs = [entry for entry in runs if _get_class_name(entry.config.model) == class_name]
    if model_runs and run not in model_runs:
        options["model"] = None
    for name in ("vectors", "encoder"):
        if getattr(run.config, name) != getattr(runs[0].config, name):
            options[name] = None
    return load_tagger(run.directory, options)


def _get_class_name(model: str) -> str:
    """Return `file.py:Class` without its directory, which a run may store in another form."""
    return Path(model).name


def _get_data_options(arguments: argparse.Namespace, run: Run, primary_run: Run) -> dict[str, Any]:
    """Return the overrides that make `run` read the corpus of `primary_run` with its own trees."""
    explicit_options = get_explicit_options(arguments, DataOptions)
    fields = set(DataOptions.model_fields) - {"trees", "lang"}
    primary_options = primary_run.config.model_dump(include=fields)
    has_same_corpus = run.config.model_dump(include=fields) == primary_options
    if has_same_corpus or CORPUS_OPTIONS & set(explicit_options):
        return explicit_options
    if not any(primary_options[name] for name in CORPUS_OPTIONS):
        primary_options["data"] = SAMPLE_DIRECTORY
    return primary_options | explicit_options


def _check_sentence_index(index: int | None, sentence_count: int, source: str) -> None:
    if not sentence_count:
        raise GraphNerError(f"{source} has no tokens")
    if index is not None and not 0 <= index < sentence_count:
        raise GraphNerError(f"--sentence {index}: {source} has sentences 0 to {sentence_count - 1}")


def _find_document_bounds(index: int, sentences: Sequence[Sentence]) -> tuple[int, int]:
    """Return the half-open range of `sentences` that is the document containing `index`."""
    bounds = pairwise(accumulate(map(len, group_by_document(sentences)), initial=0))
    return next((start, end) for start, end in bounds if index < end)


def _get_display_name(run: Run, runs: list[Run]) -> str:
    """Return the shortest suffix of the path of `run` that is unique among `runs`."""
    # Symlinks are not resolved: the user knows the run by the link's name.
    parts, *all_parts = (
        Path(os.path.normpath(entry.directory.absolute())).parts for entry in (run, *runs)
    )
    other_paths = set(all_parts) - {parts}
    suffixes = (parts[-length:] for length in range(1, len(parts) + 1))
    return next(
        "/".join(suffix)
        for suffix in suffixes
        if all(path[-len(suffix) :] != suffix for path in other_paths)
    )


def _print_warnings(messages: list[str]) -> None:
    for message in messages:
        print_message(create_console(stderr=True), message, "yellow")
