"""Terminal output that treats user text literally, and shell commands for error messages."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

_CONTROL_CHARACTER = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def create_console(*, stderr: bool = False, quiet: bool = False) -> Console:
    """Return a console that interprets no markup or emoji codes. Style text with `rich.text.Text`.

    Args:
        stderr: Whether to write to standard error instead of standard output.
        quiet: Whether to discard all output.
    """
    return Console(stderr=stderr, quiet=quiet, markup=False, emoji=False, highlight=False)


def sanitize_text(text: str) -> str:
    """Replace each control character in `text`, except tab and line feed, with U+FFFD.

    Direction overrides and surrogates are replaced too. The length is unchanged, so character
    offsets stay valid.
    """
    return _CONTROL_CHARACTER.sub("\ufffd", text)


def print_message(console: Console, message: str, style: str = "") -> None:
    """Print `message` to `console` in the Rich `style`, unwrapped so that paths can be copied."""
    console.print(Text(sanitize_text(message), style=style), soft_wrap=True)


def print_error(message: str) -> None:
    """Print `message` to standard error, prefixed with "error:"."""
    text = Text.assemble(("error: ", "bold red"), sanitize_text(message))
    create_console(stderr=True).print(text, soft_wrap=True)


def get_python_command() -> str:
    """Return the shell command that starts this interpreter."""
    return _format_command(sys.executable, "python")


def get_program_command() -> str:
    """Return the shell command that starts this program from the current directory."""
    script = Path(sys.argv[0])
    if script.name == "run.py":
        return f"{get_python_command()} {shlex.quote(sys.argv[0])}"
    if script.stem == "graph-ner":
        return _format_command(sys.argv[0], "graph-ner")
    return f"{get_python_command()} -m graph_ner"


def _format_command(path: str, name: str) -> str:
    """Return `name` if `PATH` resolves it to the directory of `path`, else `path`, quoted."""
    resolved_path = shutil.which(name)
    # Compare directories: a virtual environment's python is a link to the system's.
    if resolved_path and Path(resolved_path).parent.samefile(Path(path).parent):
        return name
    is_under_cwd = Path(path).absolute().is_relative_to(Path.cwd())
    return shlex.quote(os.path.relpath(path) if is_under_cwd else path)
