"""Unlabelled text, read as a stream of shards.

A shard depends only on the text and the language. So runs on different corpora, or with different
limits, share what the disk cache holds for it.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from graph_ner.corpora.source import Diagnostics, add_error_location
from graph_ner.errors import GraphNerError
from graph_ner.inference.texts import (
    PLAIN_TEXT_ADVICE,
    SUFFIXES,
    TextInput,
    infer_input_format,
    read_texts,
)
from graph_ner.sentence import Sentence
from graph_ner.text.splitting import Splitter
from graph_ner.utils.files import read_lines

TOKENS_PER_SHARD = 10_000
MAX_OPEN_FILES = 16
TEXT_SUFFIXES = {"", ".txt", ".text", ".md", ".markdown", ".rst", *SUFFIXES}
"""Of the files in a directory, only these are read."""
DOCUMENTATION_STEMS = {"readme", "license", "licence"}

Shard = list[Sentence]
"""Consecutive sentences in spaCy's tokens, without annotation. Document ids count from 0."""


@dataclass(frozen=True)
class UnlabeledText:
    """The files of `--unlabeled`.

    Attributes:
        paths: Files, or directories that are searched at any depth.
        lang: The language code of the tokeniser.
        encoding: The text encoding of the files.
        max_tokens: The limit on the total size of the shards.
    """

    paths: Sequence[str]
    lang: str
    encoding: str
    max_tokens: int

    def read_shards(self, diagnostics: Diagnostics | None = None) -> Iterator[Shard]:
        """Return shards from the files in turn, so that a limit leaves a sample of each.

        Raises:
            GraphNerError: A path is missing, or a file is not text that `predict` reads.
        """
        diagnostics = diagnostics or Diagnostics()
        files, splitter = self._list_files(diagnostics), Splitter(self.lang)
        group_size = -(-len(files) // MAX_OPEN_FILES)
        groups = (files[start : start + group_size] for start in range(0, len(files), group_size))
        streams = [self._read_documents(group, splitter, diagnostics) for group in groups]
        return interleave_shards(streams, self.max_tokens)

    def _list_files(self, diagnostics: Diagnostics) -> list[Path]:
        files: dict[Path, Path] = {}
        for name in self.paths:
            path = Path(name).expanduser()
            if not (path.is_file() or path.is_dir()):
                cause = "a pipe cannot be read twice" if path.exists() else "no such file"
                raise GraphNerError(f"--unlabeled {name}: {cause}. Name a file or a directory")
            if not (found := _find_text_files(path, diagnostics)):
                raise GraphNerError(f"--unlabeled {name}: the directory has no text files")
            for file in found:
                files.setdefault(file.resolve(), file)
        for file in files.values():  # a wrong format must not surface only after a long read
            _infer_format(file)
        return list(files.values())

    def _read_documents(
        self, files: Iterable[Path], splitter: Splitter, diagnostics: Diagnostics
    ) -> Iterator[list[Sentence]]:
        for file in files:
            for text in self._read_texts(file, diagnostics):
                if text.sentence:
                    sentences = [Sentence(text.sentence.tokens)]
                else:
                    with add_error_location(text.origin):
                        sentences = [sentence for _, sentence in splitter.split(text.text)]
                yield [sentence for sentence in sentences if sentence.tokens]

    def _read_texts(self, file: Path, diagnostics: Diagnostics) -> Iterator[TextInput]:
        lines = read_lines(file, self.encoding, newline="")
        try:
            yield from read_texts(lines, str(file), _infer_format(file), diagnostics)
        except GraphNerError as error:  # training has no --input-format
            raise GraphNerError(str(error).removesuffix(PLAIN_TEXT_ADVICE).rstrip()) from None


def interleave_shards(
    document_streams: Iterable[Iterable[list[Sentence]]], max_tokens: int
) -> Iterator[Shard]:
    """Yield a shard of each of `document_streams` in turn, up to `max_tokens` in all."""
    streams, remaining_count = deque(map(_group_into_shards, document_streams)), max_tokens
    while streams:
        if (shard := next(streams[0], None)) is None:
            streams.popleft()
            continue
        streams.rotate(-1)
        for index, sentence in enumerate(shard):
            remaining_count -= len(sentence.tokens)
            if remaining_count < 0:
                yield from [shard[:index]] if index else []
                return
        yield shard


def _find_text_files(path: Path, diagnostics: Diagnostics) -> list[Path]:
    if path.is_file():
        return [path]
    files = []
    for file in sorted(path.rglob("*")):
        is_hidden = any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        if is_hidden or not file.is_file() or file.stem.lower() in DOCUMENTATION_STEMS:
            continue
        if file.suffix.lower() in TEXT_SUFFIXES:
            files.append(file)
        else:
            diagnostics.add(
                "files in --unlabeled whose suffix is not that of text, not read", str(file)
            )
    return files


def _infer_format(file: Path) -> str | None:
    try:
        return infer_input_format(file)
    except GraphNerError:
        raise GraphNerError(
            f"--unlabeled {file}: expected plain text, JSON Lines or bracketed trees, "
            f"not a {file.suffix} file"
        ) from None


def _group_into_shards(documents: Iterable[list[Sentence]]) -> Iterator[Shard]:
    shard: Shard = []
    token_count = document_id = 0
    for sentences in documents:
        position = 0
        for sentence in sentences:
            if shard and token_count + len(sentence.tokens) > TOKENS_PER_SHARD:
                yield shard
                shard, token_count, document_id, position = [], 0, 0, 0
            shard.append(replace(sentence, document=str(document_id), position=position))
            token_count, position = token_count + len(sentence.tokens), position + 1
        document_id += bool(position)
    if shard:
        yield shard
