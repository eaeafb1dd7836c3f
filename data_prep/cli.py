"""Prepare a named corpus for graph-ner."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path

from data_prep import craft, gum, ontonotes, wikinews, wnut17
from data_prep.download import download_files
from data_prep.recipe import PinnedCorpus, Recipe, check_output_directory, write_credit
from graph_ner.cli.arguments import ArgumentParser
from graph_ner.corpora.readers.records.jsonl import write_jsonl
from graph_ner.corpora.source import Diagnostics
from graph_ner.errors import GraphNerError
from graph_ner.utils.files import write_text
from graph_ner.utils.terminal import create_console, get_python_command, print_error, print_message

RECIPES = {recipe.name: recipe for recipe in (gum.RECIPE, craft.RECIPE, wnut17.RECIPE)}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the recipe that `argv` (default: `sys.argv[1:]`) selects, and return the exit status."""
    try:
        _prepare_corpus(_build_parser().parse_args(argv))
    except (GraphNerError, OSError, KeyboardInterrupt) as error:
        print_error(str(error) or "interrupted")
        return 1
    return 0


def _build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="python -m data_prep", description=__doc__)
    corpora = parser.add_subparsers(dest="corpus", required=True)
    for recipe in (*RECIPES.values(), wikinews.CORPUS):
        command = corpora.add_parser(recipe.name, help=recipe.summary, description=recipe.credit)
        source_group = command.add_mutually_exclusive_group()
        source_group.add_argument(
            "--source",
            type=_parse_directory,
            help=f"a copy of {recipe.repository}, instead of a download",
        )
        source_group.add_argument(
            "--mirror", metavar="URL", help="download the same files from this base URL"
        )
    command = corpora.add_parser(ontonotes.NAME, help=ontonotes.SUMMARY)
    command.add_argument(
        "--ldc", type=_parse_directory, required=True, help="the unpacked LDC release"
    )
    command.add_argument(
        "--skeletons", type=_parse_directory, required=True, help="the *_skel files"
    )
    for name, command in corpora.choices.items():
        output_directory = Path("data", name)
        command.add_argument(
            "--out",
            type=_parse_path,
            default=output_directory,
            help=f"the output directory (default: {output_directory})",
        )
    return parser


def _parse_path(name: str) -> Path:
    return Path(name).expanduser()


def _parse_directory(name: str) -> Path:
    if not _parse_path(name).is_dir():
        raise GraphNerError(f"{name}: no such directory")
    return _parse_path(name)


def _prepare_corpus(arguments: argparse.Namespace) -> None:
    diagnostics, output_directory = Diagnostics(), arguments.out
    train_options = "--data"
    if arguments.corpus == ontonotes.NAME:
        check_output_directory(
            output_directory, ontonotes.NAME, [arguments.ldc, arguments.skeletons]
        )
        counts = ontonotes.convert_corpus(
            arguments.ldc, arguments.skeletons, output_directory, diagnostics
        )
        lines = [f"{split}: {count:,} documents" for split, count in counts.items()]
        lines.append(ontonotes.CREDIT)
    elif arguments.corpus == wikinews.CORPUS.name:
        lines = _run_wikinews(arguments)
        train_options = "--teacher hf:dslim/distilbert-NER --unlabeled"
    else:
        lines = _run_recipe(RECIPES[arguments.corpus], arguments, diagnostics)
    for note in diagnostics.format_notes():
        print_message(create_console(stderr=True), note, "yellow")
    data_argument = shlex.quote(str(output_directory))
    for line in [
        *lines,
        f"Next: {get_python_command()} run.py --mode train {train_options} {data_argument}",
    ]:
        print_message(create_console(), line)


def _fetch_source(corpus: PinnedCorpus, arguments: argparse.Namespace) -> Path:
    """Check `--out` before any download, and return the directory with the corpus's files."""
    check_output_directory(
        arguments.out, corpus.name, [arguments.source] if arguments.source else []
    )
    return arguments.source or download_files(corpus, arguments.mirror)


def _write_corpus_credit(corpus: PinnedCorpus, output_directory: Path) -> None:
    write_credit(
        output_directory, corpus.name, f"{corpus.credit}\n\nhttps://github.com/{corpus.repository}"
    )


def _run_wikinews(arguments: argparse.Namespace) -> list[str]:
    articles, skipped = wikinews.extract_articles(_fetch_source(wikinews.CORPUS, arguments))
    _write_corpus_credit(wikinews.CORPUS, arguments.out)
    path = arguments.out / wikinews.OUTPUT_FILE
    write_text(path, "\n".join(articles) + "\n")
    word_count = sum(len(article.split()) for article in articles)
    return [
        f"{path}: {len(articles):,} articles, {word_count:,} words",
        *(f"{reason}, skipped: {count:,}" for reason, count in sorted(skipped.items())),
        wikinews.CORPUS.credit,
    ]


def _run_recipe(
    recipe: Recipe, arguments: argparse.Namespace, diagnostics: Diagnostics
) -> list[str]:
    output_directory = arguments.out
    splits = recipe.convert_corpus(_fetch_source(recipe, arguments), diagnostics)
    for split, sentences in splits.items():
        if not sentences:
            raise GraphNerError(
                f"{arguments.source}: this copy has no sentence of the {split} split"
            )
    _write_corpus_credit(recipe, output_directory)
    lines = []
    for split, sentences in splits.items():
        path = output_directory / f"{split}.jsonl"
        write_jsonl(path, sentences)
        token_count = sum(len(sentence.tokens) for sentence in sentences)
        unaligned_count = sum(len(sentence.unaligned) for sentence in sentences)
        entity_count = unaligned_count + sum(len(sentence.entities) for sentence in sentences)
        unaligned_note = f", of which {unaligned_count:,} start or end inside a token"
        lines.append(
            f"{path}: {len(sentences):,} sentences, {token_count:,} tokens, "
            f"{entity_count:,} entities" + (unaligned_note if unaligned_count else "")
        )
    return [*lines, recipe.credit]
