"""The description of a downloadable corpus, and the checks on a recipe's output directory."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from graph_ner.corpora.source import Diagnostics
from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence
from graph_ner.utils.files import read_text, write_text

CREDIT_FILE = "README.md"


@dataclass(frozen=True)
class PinnedCorpus:
    """An open corpus on GitHub.

    Attributes:
        name: The subcommand, and the name of the checksum file.
        summary: The one-line description in `--help`.
        repository: The GitHub repository, as `owner/name`.
        commit: The hash of the pinned commit.
        credit: The attribution and licence, which are written beside the output.
    """

    name: str
    summary: str
    repository: str
    commit: str
    credit: str


@dataclass(frozen=True)
class Recipe(PinnedCorpus):
    """A labelled corpus.

    Attributes:
        convert_corpus: Reads the sentences of each split from a checkout of the repository.
    """

    convert_corpus: Callable[[Path, Diagnostics], dict[str, list[Sentence]]]


def _format_heading(name: str) -> str:
    return f"# Written by `python -m data_prep {name}`"


def check_output_directory(output_directory: Path, name: str, inputs: Iterable[Path]) -> None:
    """Check that the output directory is new, empty, or an earlier output of the same recipe.

    Args:
        output_directory: The value of `--out`.
        name: The recipe's name.
        inputs: The directories that the recipe reads.

    Raises:
        GraphNerError: The directory overlaps one of `inputs`, or contains other files.
    """
    resolved = output_directory.resolve()
    for directory in inputs:
        resolved_input = directory.resolve()
        if resolved.is_relative_to(resolved_input) or resolved_input.is_relative_to(resolved):
            raise GraphNerError(
                f"--out {output_directory} overlaps the input {directory}. Choose another directory"
            )
    if not resolved.exists() or all(path.name.startswith(".") for path in resolved.iterdir()):
        return
    credit = output_directory / CREDIT_FILE
    if not (credit.is_file() and read_text(credit, "latin-1").startswith(_format_heading(name))):
        raise GraphNerError(
            f"--out {output_directory} contains files that this recipe did not write. "
            "Choose an empty directory"
        )


def write_credit(output_directory: Path, name: str, credit: str) -> None:
    """Write `credit` to `CREDIT_FILE` in `output_directory`.

    Call it before writing other files: it marks the directory as the output of the recipe `name`.
    """
    write_text(output_directory / CREDIT_FILE, f"{_format_heading(name)}\n\n{credit}\n")
