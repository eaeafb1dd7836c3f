"""The input of a format detector: the name and the first lines of a file."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from graph_ner.corpora.source import Source

SAMPLE_LINES = 500


@dataclass
class FileSample:
    """The start of `source`, read on first use, so that a binary file is never decoded."""

    source: Source

    @property
    def suffix(self) -> str:
        """The file's suffix in lower case, such as `.tsv`."""
        return self.source.path.suffix.lower()

    @cached_property
    def lines(self) -> list[str]:
        """The non-blank lines among the first `SAMPLE_LINES`. May be empty."""
        return [line for _, line in islice(self.source.read_lines(), SAMPLE_LINES) if line.strip()]

    @cached_property
    def rows(self) -> list[str]:
        """The `lines` that do not start with `#`. May be empty."""
        return [line for line in self.lines if not line.startswith("#")]
