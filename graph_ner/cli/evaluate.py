"""Score a run on a split: exact match of span and type, micro-averaged, in percent."""

import argparse
import json
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from graph_ner.cli.arguments import (
    add_run_arguments,
    add_split_arguments,
    get_explicit_options,
    get_load_options,
)
from graph_ner.cli.loading import load_tagger
from graph_ner.config import DataOptions
from graph_ner.errors import GraphNerError
from graph_ner.utils.terminal import create_console, print_message, sanitize_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `--mode evaluate` to `parser`."""
    add_run_arguments(parser)
    add_split_arguments(parser, default="test")
    parser.add_argument(
        "--raw",
        action="store_true",
        help="score from raw text, tokenised and parsed as by --mode predict",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> None:
    """Print the scores of `arguments.run` on `arguments.split`."""
    data_options = get_explicit_options(arguments, DataOptions)
    if arguments.raw and "trees" in data_options:
        raise GraphNerError("--raw excludes --trees: it parses the text as --mode predict does")
    tagger = load_tagger(arguments.run, get_load_options(arguments))
    from graph_ner.inference.evaluation import evaluate_raw, evaluate_split, load_split

    split = load_split(tagger, arguments.split, **data_options)
    report = evaluate_raw(tagger, split) if arguments.raw else evaluate_split(tagger, split)
    for note in report["notes"]:
        print_message(create_console(stderr=True), note, "yellow")
    if arguments.json:
        print(json.dumps(report, indent=2))
    else:
        _print_report(create_console(), report)


def _print_report(console: Console, report: dict[str, Any]) -> None:
    source = ", from raw text" if report.get("raw") else ""
    print_message(console, "{run} ({model}) on {data}, {split}".format(**report) + source, "bold")
    tree_sources = "Trees: {train_trees} in training, {test_trees} in evaluation.".format(**report)
    print_message(console, tree_sources if report["train_trees"] else "Trees: not used.")
    table = Table("type", box=None, pad_edge=False)
    for heading in ("precision", "recall", "F1", "gold", "predicted"):
        table.add_column(heading, justify="right")

    def add_row(name: str, row: dict[str, Any], style: str = "") -> None:
        scores = (f"{row[key]:.2f}" for key in ("precision", "recall", "f1"))
        table.add_row(
            Text(sanitize_text(name)),
            *scores,
            f"{row['gold']:,}",
            f"{row['predicted']:,}",
            style=style,
        )

    for label, row in report["types"].items():
        add_row(label, row)
    add_row("all", report, "bold")
    if report.get("outermost", report)["gold"] != report["gold"]:
        add_row("outermost only", report["outermost"])
    console.print(table)
    if "recall_ceiling" in report:
        print_message(console, f"Recall ceiling: {report['recall_ceiling']:.2f}")
    if "calibration_error" in report:
        print_message(
            console, f"Calibration error of the scores: {report['calibration_error']:.2f}"
        )
    if "parser" in report:
        template = "Parser: labelled bracket F1 {f1:.2f}, tag accuracy {tag_accuracy:.2f}"
        print_message(console, template.format(**report["parser"]))
    if "errors" in report:
        console.print(_build_error_table(report["errors"]))


def _build_error_table(errors: dict[str, dict[str, int]]) -> Table:
    table = Table("\ncause", box=None, pad_edge=False)
    for error_type in errors:
        table.add_column("\n" + error_type.replace("_", " "), justify="right")
    for cause in dict.fromkeys(cause for counts in errors.values() for cause in counts):
        cells = (f"{counts[cause]:,}" if cause in counts else "" for counts in errors.values())
        table.add_row(cause.replace("_", " "), *cells)
    totals = (f"{sum(counts.values()):,}" for counts in errors.values())
    table.add_row("all", *totals, style="bold")
    return table
