"""The exception for errors that the user can correct."""

from collections.abc import Iterable
from difflib import get_close_matches


class GraphNerError(Exception):
    """An error in the user's input or environment. The message gives its location and cause."""


def create_unknown_name_error(kind: str, name: str, valid_names: Iterable[str]) -> GraphNerError:
    """Return an error that suggests the closest valid name, or else lists all valid names.

    Args:
        kind: What the name refers to, such as "model".
        name: The name that was not recognised.
        valid_names: The accepted names.
    """
    choices = list(valid_names)
    close_matches = get_close_matches(name, choices, n=1)
    hint = (
        f"Did you mean {close_matches[0]!r}?"
        if close_matches
        else f"Choose from: {', '.join(choices)}."
    )
    return GraphNerError(f"unknown {kind} {name!r}. {hint}")
