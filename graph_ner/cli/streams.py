"""Stream I/O for the command line: incremental input from files and pipes, and UTF-8 output."""

import io
import select
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from operator import itemgetter
from pathlib import Path
from typing import Any, TextIO, TypeVar

from graph_ner.errors import GraphNerError
from graph_ner.inference.texts import CHARACTERS_PER_CHUNK, get_chunk_size
from graph_ner.utils.files import get_text_codec, read_lines, stream_lines, write_atomically

Item = TypeVar("Item")

# How long an empty pipe may take to deliver the next line of a wrapped sentence. A writer that
# stopped at a buffer boundary, mid-line, is only waiting to be scheduled, so it gets longer.
LINE_TIMEOUT_SECONDS = 0.05
BUFFER_TIMEOUT_SECONDS = 0.5


def read_input_lines(
    source: Path | None,
    name: str,
    encoding: str,
    on_pause: Callable[[], None],
    on_timeout: Callable[[], None],
) -> Iterator[tuple[int, str]]:
    """Yield (line number, line) pairs without buffering the whole input or waiting for its end.

    A line keeps the carriage return of its line ending, for texts that span several lines.

    Args:
        source: A file or named pipe, or None for standard input.
        name: The input's name, for error messages.
        encoding: The value of `--encoding`.
        on_pause: Called after each chunk, and before a read from a pipe that would block.
        on_timeout: Called when the pipe is still empty after the timeout.

    Raises:
        GraphNerError: `encoding` is unknown, or the input is not valid in it.
    """
    if source and (source.is_file() or source.is_dir()):
        lines = read_lines(source, encoding, newline="")
    else:
        lines = _read_pipe_lines(source, name, encoding, on_pause, on_timeout)
    return call_per_chunk(lines, itemgetter(1), on_pause)


def call_per_chunk(
    items: Iterable[Item], get_text: Callable[[Item], str], callback: Callable[[], None]
) -> Iterator[Item]:
    """Yield `items`, calling `callback` after each `CHARACTERS_PER_CHUNK` of their `get_text`."""
    chunk_size = 0
    for item in items:
        yield item
        chunk_size += get_chunk_size(get_text(item))
        if chunk_size >= CHARACTERS_PER_CHUNK:
            callback()
            chunk_size = 0


def _read_pipe_lines(
    source: Path | None,
    name: str,
    encoding: str,
    on_pause: Callable[[], None],
    on_timeout: Callable[[], None],
) -> Iterator[tuple[int, str]]:
    with source.open("rb") if source else nullcontext(sys.stdin.buffer) as pipe:
        reader: Any = _PollingReader(pipe, on_pause, on_timeout)
        try:
            stream = io.TextIOWrapper(reader, encoding=get_text_codec(encoding), newline="")
        except LookupError:
            raise GraphNerError(f"--encoding {encoding}: no such text encoding") from None
        yield from stream_lines(stream, name)


class _PollingReader(io.BufferedIOBase):
    """Calls `on_pause` before a read that would block, and `on_timeout` if no data follows."""

    def __init__(
        self, pipe: Any, on_pause: Callable[[], None], on_timeout: Callable[[], None]
    ) -> None:
        self._pipe, self._on_pause, self._on_timeout = pipe, on_pause, on_timeout
        self._timeout = 0.0
        self._has_read = False

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1) -> bytes:
        has_paused = False
        if not self._pipe.seekable() and not self._wait_for_data(0):
            self._on_pause()
            if not self._wait_for_data(self._timeout):
                self._on_timeout()
                has_paused = self._has_read
        data: bytes = self._pipe.read1(size)
        self._has_read = True
        if len(data) == size or not data.rstrip(b"\0").endswith(b"\n"):  # UTF-16 pads with NUL
            self._timeout = BUFFER_TIMEOUT_SECONDS
        else:
            # One line after a pause is a co-process that waits for each response.
            self._timeout = 0 if has_paused and data.count(b"\n") == 1 else LINE_TIMEOUT_SECONDS
        return data

    def _wait_for_data(self, timeout: float) -> bool:
        if sys.platform == "win32":  # select takes no pipes there, so each read counts as a pause
            return False
        return bool(select.select([self._pipe], [], [], timeout)[0])


@contextmanager
def open_output(output: Path | None) -> Iterator[TextIO]:
    """Yield a UTF-8 stream that writes the file `output` atomically, or stdout for None.

    A terminal keeps its encoding.
    """
    # An unpaired surrogate has no UTF-8 encoding; its backslash escape is equivalent in JSON.
    settings: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace"}
    if output:
        with (
            write_atomically(output) as temporary_path,
            temporary_path.open("w", newline="\n", **settings) as stream,
        ):
            yield stream
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            terminal_settings = {"encoding": None} if sys.stdout.isatty() else {}
            sys.stdout.reconfigure(**settings | terminal_settings)
        yield sys.stdout
