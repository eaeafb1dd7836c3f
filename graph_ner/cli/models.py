"""List the models, each with the defaults that it overrides."""

import argparse
from typing import Any

from rich.table import Table

from graph_ner.registry import MODELS
from graph_ner.utils.terminal import create_console, get_program_command, print_message


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Set the epilog of `parser`; `--mode models` has no flags."""
    parser.epilog = "docs/models.md describes the models, and how to add a custom one."


def run(arguments: argparse.Namespace) -> None:
    """Print the table of models. `arguments` is empty."""
    table = Table(box=None, pad_edge=False)
    table.add_column("model", style="bold", no_wrap=True)
    table.add_column("description", overflow="fold")
    table.add_column("default overrides", style="dim", no_wrap=True)
    for name, entry in MODELS.items():
        flags = [_format_flag(option, value) for option, value in entry.defaults.items()]
        table.add_row(name, entry.description, "\n".join(flags))
    console = create_console()
    console.print(table)
    command = f"{get_program_command()} --mode train --model"
    print_message(console, f"\nTrain a built-in model:  {command} tree-lstm")
    print_message(console, f"Train a custom model:    {command} my_cell.py:MyCell")


def _format_flag(option: str, value: Any) -> str:
    name = option.replace("_", "-")
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return f"--{name} {value}"
