"""A list of shards on disk."""

import tempfile
import weakref
from collections.abc import Iterator, Sequence

from graph_ner.corpora.sentence_cache import decode_sentences, encode_sentences
from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence, count_tokens


class Spool:
    """Shards in a temporary file that has no name, so that it vanishes even after a kill.

    Attributes:
        sentence_count: The total over all shards.
        token_count: The total over all shards.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets = [0]
        self.sentence_count = self.token_count = 0

    def append(self, sentences: Sequence[Sentence]) -> None:
        """Store `sentences` as the next shard. Raise `GraphNerError` if the disk is full."""
        content = encode_sentences(sentences)
        try:
            self._file.seek(self._offsets[-1])
            self._file.write(content)
            self._file.flush()
        except OSError as error:
            raise GraphNerError(
                f"cannot write a temporary file in {tempfile.gettempdir()}: {error.strerror}. "
                "The variable TMPDIR selects another directory"
            ) from None
        self._offsets.append(self._offsets[-1] + len(content))
        self.sentence_count += len(sentences)
        self.token_count += count_tokens(sentences)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: int) -> list[Sentence]:
        start, end = self._offsets[index : index + 2]
        self._file.seek(start)
        return decode_sentences(self._file.read(end - start))

    def __iter__(self) -> Iterator[list[Sentence]]:
        return (self[index] for index in range(len(self)))
