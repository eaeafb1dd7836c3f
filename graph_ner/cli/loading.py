"""Loading the tagger of `--run`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import graph_ner
from graph_ner.runs.run_directory import format_resume_hint
from graph_ner.utils.terminal import create_console, print_message

if TYPE_CHECKING:
    from graph_ner.inference.tagger import Tagger


def load_tagger(directory: Path, options: Mapping[str, Any]) -> "Tagger":
    """Call `graph_ner.load(directory, **options)`, and warn on stderr if the run is unfinished."""
    tagger = graph_ner.load(directory, **options)
    if not (run := tagger.run).metadata.finished:
        note = (
            f"{directory} has not finished training: this is its best model after "
            f"{len(run.history)} of {run.config.epochs} epochs. "
            f"If it was interrupted, {format_resume_hint(directory)}"
        )
        print_message(create_console(stderr=True), note, "yellow")
    return tagger
