"""Train a model, and keep the weights that score best on dev."""

import argparse
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from graph_ner.cli.arguments import add_training_options, get_explicit_options
from graph_ner.config import Config
from graph_ner.registry import apply_model_defaults, is_custom_model
from graph_ner.runs.run_directory import find_best_epoch
from graph_ner.utils.terminal import create_console, get_program_command, print_message

if TYPE_CHECKING:
    from graph_ner.inference.tagger import Tagger

EXAMPLE_TEXTS = (
    "Maria Lopez flew from Madrid to Tokyo on Friday.",
    "Microsoft paid $26 billion for LinkedIn in 2016.",
    "The French team won three matches in Brazil last summer.",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `--mode train` to `parser`."""
    parser.add_argument("--out", type=Path, help="the run directory (default: a new one in runs/)")
    parser.add_argument(
        "--config", help="a TOML file of the options below, or the shipped config: paper"
    )
    parser.add_argument(
        "--resume",
        action="store_true",
        help="resume the run in --out, or extend it to more --epochs",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the run in --out")
    add_training_options(parser)
    parser.epilog = "Some models override these defaults; --mode models lists them."


def run(arguments: argparse.Namespace) -> None:
    """Train the run that `arguments` describes, and print the commands that use it."""
    options = get_explicit_options(arguments, Config)
    apply_model_defaults(Config.parse(options))  # rejects invalid options before torch is imported
    from graph_ner.training.api import train_run

    tagger = train_run(
        options,
        out=arguments.out,
        config_file=arguments.config,
        resume=arguments.resume,
        overwrite=arguments.overwrite,
        strict=True,
    )
    if os.environ.get("RANK", "0") == "0":
        _print_next_steps(tagger)


def _print_next_steps(tagger: "Tagger") -> None:
    console, run = create_console(), tagger.run
    config = run.config
    is_sample = not (config.corpus_path or config.has_teacher)
    accepts_raw_text = run.trees is None or run.metadata.raw_trees is not None
    best_epoch = find_best_epoch(run.history)
    print_message(
        console,
        f"\nSaved {run.directory}: {config.dev_score_name} {best_epoch['f1']:.1f} "
        f"in epoch {best_epoch['epoch']}.",
        "bold",
    )
    if is_sample:
        print_message(
            console, "The sample is small and model-labelled, so this is no measure of accuracy."
        )
    if (is_sample or config.scores_agreement) and accepts_raw_text and config.lang == "en":
        console.print()
        for tagged in tagger.pipe(EXAMPLE_TEXTS):
            console.print(tagged)

    run_flags = f"--run {shlex.quote(str(run.directory))}"
    if is_custom_model(config.model):
        run_flags += f" --model {shlex.quote(config.model)}"
    report_path = shlex.quote(str(run.directory / "report.html"))
    commands = [
        f'predict {run_flags} --text "Ada Lovelace was born in London in 1815."',
        f"evaluate {run_flags} --split dev",
        f"visualize {run_flags} --sentence 0",
        f"visualize {run_flags} --output {report_path}",
    ]
    if config.scores_agreement:
        commands[1:] = [f"train --init-from {shlex.quote(str(run.directory))} --data CORPUS"]
    print_message(console, "\nNext:", "bold")
    for command in commands if accepts_raw_text else commands[1:]:
        print_message(console, f"  {get_program_command()} --mode {command}")
