"""The `--tag-names` option: the names of integer tags."""

import os
from pathlib import Path

from graph_ner.config import DataOptions
from graph_ner.errors import GraphNerError
from graph_ner.utils.files import read_lines

TAG_NAMES_ADVICE = (
    "Give the names in index order with --tag-names O,B-PER,I-PER or --tag-names FILE "
    "(one name per line)"
)


def read_tag_names(options: DataOptions) -> list[str] | None:
    """Read the value of `--tag-names`.

    Args:
        options: `tag_names` is a comma-separated list, or a file with one name per line.

    Returns:
        The tag names in index order, or None if the option is not set.

    Raises:
        GraphNerError: The file is missing or unreadable, or a name is empty.
    """
    value = options.tag_names
    if value is None:
        return None
    path = os.path.expanduser(value)  # noqa: PTH111
    # Unlike Path.is_file, this does not raise for a list that is longer than a file name may be.
    if os.path.isfile(path):  # noqa: PTH113
        names = [line.strip() for _, line in read_lines(Path(path), options.encoding)]
        while names and not names[-1]:
            names.pop()
    elif "," in value:
        names = [name.strip() for name in value.split(",")]
    else:
        raise GraphNerError(f"--tag-names {value}: no such file, and not a comma-separated list")
    if not names or not all(names):
        index = names.index("") if names else 0
        raise GraphNerError(f"--tag-names {value}: the name of tag {index} is empty")
    return names
