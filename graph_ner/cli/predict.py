"""Tag text. Each input line is one text, and hard-wrapped lines are joined."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

from graph_ner.cli.arguments import add_run_arguments, get_load_options
from graph_ner.cli.loading import load_tagger
from graph_ner.cli.streams import call_per_chunk, open_output, read_input_lines
from graph_ner.cli.writers import WRITERS, StreamDiagnostics, infer_output_format
from graph_ner.errors import GraphNerError
from graph_ner.inference.texts import (
    READERS,
    TextInput,
    flush_texts,
    infer_input_format,
    read_texts,
)
from graph_ner.runs.run_directory import Run, list_run_files
from graph_ner.text.line_joining import LineJoiner
from graph_ner.utils.files import check_not_an_input
from graph_ner.utils.terminal import create_console, print_message


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `--mode predict` to `parser`."""
    add_run_arguments(parser)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--text", help="the text to tag")
    source.add_argument("--input", type=Path, help="a file to tag (default: standard input)")
    parser.add_argument(
        "--input-format",
        choices=READERS,
        help="text: one text per line, with hard-wrapped lines joined; lines: no joining; "
        "jsonl: JSON Lines with text, or with tokens and an optional tree; "
        "trees: bracketed trees (default: inferred from the suffix, else from the first line)",
    )
    parser.add_argument("--encoding", default="utf-8", help="the input encoding (default: utf-8)")
    parser.add_argument("--output", type=Path, help="a file to write (default: standard output)")
    parser.add_argument(
        "--format",
        choices=WRITERS,
        help="the output format (default: text on a terminal, columns for a .conll, .bio, "
        ".iob or .tsv file, else jsonl)",
    )


def run(arguments: argparse.Namespace) -> None:
    """Tag the input that `arguments` names, and write the results a chunk at a time."""
    input_path = None if str(arguments.input) in ("-", "/dev/stdin") else arguments.input
    output_path = None if str(arguments.output) in ("-", "/dev/stdout") else arguments.output
    if input_path and not input_path.exists():
        raise GraphNerError(f"{input_path}: no such file. To tag a literal string, use --text")
    input_format = arguments.input_format or (input_path and infer_input_format(input_path))
    write_results = WRITERS[arguments.format or infer_output_format(output_path)]
    if arguments.text is None:
        _check_output_is_not_input(input_path, output_path)
    if output_path:
        _check_output_file(output_path, Run.open(arguments.run), arguments.vectors)
    tagger = load_tagger(arguments.run, get_load_options(arguments))

    diagnostics = StreamDiagnostics()
    with open_output(output_path) as stream:
        pending: list[TextInput] = []

        def tag_pending() -> None:
            write_results(zip(pending, tagger.tag(pending), strict=True), stream, diagnostics)
            pending.clear()
            stream.flush()

        texts = _read_input_texts(
            arguments, input_path, input_format, diagnostics, tag_pending, pending.extend
        )
        for text in call_per_chunk(texts, attrgetter("text"), tag_pending):
            pending.append(text)  # `tag_pending` clears the list while `texts` is being read
        tag_pending()


def _read_input_texts(
    arguments: argparse.Namespace,
    input_path: Path | None,
    input_format: str | None,
    diagnostics: StreamDiagnostics,
    tag_pending: Callable[[], None],
    enqueue: Callable[[Iterator[TextInput]], None],
) -> Iterator[TextInput]:
    """Read `--text`, `input_path` or stdin. On a timeout, `enqueue` gets the buffered lines."""
    if arguments.text is not None:
        if input_format in (None, "text"):
            return iter([TextInput(arguments.text, "--text")])
        text_lines = enumerate(arguments.text.split("\n"), 1)
        return read_texts(text_lines, "--text", input_format, diagnostics)
    if input_path is None and sys.stdin.isatty():
        print_message(create_console(stderr=True), "Type a line of text. Ctrl-D ends.", "dim")
    input_name = str(input_path or "standard input")
    joiner = LineJoiner()

    def flush_joiner() -> None:
        enqueue(flush_texts(joiner, input_name))
        tag_pending()

    lines = read_input_lines(input_path, input_name, arguments.encoding, tag_pending, flush_joiner)
    return read_texts(lines, input_name, input_format, diagnostics, joiner)


def _check_output_is_not_input(input_path: Path | None, output_path: Path | None) -> None:
    """For None, compare the file descriptor, to detect `< notes.txt >> notes.txt` too."""
    with suppress(OSError):  # the output does not exist yet, or a stream has no descriptor
        source, target = input_path or sys.stdin.fileno(), output_path or sys.stdout.fileno()
        if os.path.isfile(source) and os.path.samefile(source, target):  # noqa: PTH113, PTH121
            raise GraphNerError(
                f"{output_path or 'standard output'} is also the input. "
                "Choose a different output path."
            )


def _check_output_file(output_path: Path, run: Run, vectors: str | None) -> None:
    """Reject a directory, a file of `run`, and the run's vectors file."""
    if output_path.is_dir():
        raise GraphNerError(f"--output {output_path} is a directory; expected a file")
    if output_path.resolve() in [path.resolve() for path in list_run_files(run.directory)]:
        raise GraphNerError(f"{output_path} is a file of the run. Choose a different output path.")
    check_not_an_input(output_path, Path(vectors or str(run.config.vectors)))
