"""The command line. Each mode is a module with `add_arguments(parser)` and `run(arguments)`.

Modes import torch and spaCy only inside `run`, so that help and usage errors are immediate.
"""

import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from graph_ner.cli.arguments import ArgumentParser
from graph_ner.errors import GraphNerError, create_unknown_name_error
from graph_ner.utils.terminal import get_program_command, print_error

GC_THRESHOLD = 1_000_000
"""Allocations between collections. Imports and tagging create many objects and few cycles."""

MODES = {
    "train": "train a model; with no --data, on the shipped sample",
    "predict": "tag your own text",
    "evaluate": "score a run, and count its errors by cause",
    "visualize": "show predictions on their trees",
    "stats": "count a corpus, and the entities that its trees hold",
    "experiment": "train and compare a grid of models",
    "models": "list the models",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line `argv`, by default `sys.argv[1:]`, and return the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack some characters
        sys.stdout.reconfigure(errors="backslashreplace")
    atexit.register(gc.freeze)  # collecting torch's modules at exit takes a second
    previous_thresholds = gc.get_threshold()
    gc.set_threshold(GC_THRESHOLD)
    try:
        _dispatch(sys.argv[1:] if argv is None else argv)
    except GraphNerError as error:
        print_error(str(error))
        return 1
    except BrokenPipeError:  # stdout was closed (EPIPE), as by `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return 1
    except KeyboardInterrupt:
        print_error("interrupted")
        return 130
    finally:
        gc.set_threshold(*previous_thresholds)
    return 0


def _dispatch(argv: Sequence[str]) -> None:
    mode_parser = ArgumentParser(add_help=False)
    mode_parser.add_argument("--mode")
    mode_arguments, remaining = mode_parser.parse_known_args(argv)
    if mode_arguments.mode is None:
        if remaining and not {"-h", "--help"} & set(remaining):
            hint = remaining[0] if remaining[0] in MODES else "train"
            raise GraphNerError(
                f"--mode is missing. For example: {get_program_command()} --mode {hint}"
            )
        print(_format_overview())
        return
    if mode_arguments.mode not in MODES:
        raise create_unknown_name_error("mode", mode_arguments.mode, MODES)
    mode = importlib.import_module(f"{__name__}.{mode_arguments.mode}")
    parser = ArgumentParser(
        prog=f"{get_program_command()} --mode {mode_arguments.mode}",
        usage="%(prog)s [options]",
        description=mode.__doc__,
    )
    mode.add_arguments(parser)
    mode.run(parser.parse_args(remaining))


def _format_overview() -> str:
    modes = "\n".join(f"  {name:<12}{purpose}" for name, purpose in MODES.items())
    return (
        f"usage: {get_program_command()} --mode MODE [options]\n\n"
        f"Named-entity recognition on constituency trees.\n\nmodes:\n{modes}\n\n"
        f"Each mode has its own help: {get_program_command()} --mode train --help"
    )
