"""Joins the lines of hard-wrapped sentences in a stream, in bounded memory."""

from collections.abc import Iterable, Iterator

from graph_ner.text.line_breaks import CONTEXT_LINES, WrappedText, find_soft_breaks
from graph_ner.text.line_features import parse_line

BATCH_LINES = 500
# A longer line is not wrapped. It flushes the buffer, which bounds the buffer's size.
MAX_WRAPPED_LINE_CHARACTERS = 2_000
# A longer record ends at the next sentence end, or at `2 * MAX_RECORD_LINES` at the latest.
MAX_RECORD_LINES = 250


class LineJoiner:
    """Groups numbered lines into records: a line and the lines that continue it."""

    def __init__(self) -> None:
        self._context: list[str] = []
        self._unclassified: list[tuple[int, str]] = []
        self._record: list[tuple[int, str]] = []

    def join(self, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        """Group `lines` into records.

        Args:
            lines: `(line_number, text)` pairs, without line feeds.

        Yields:
            The number of each record's first line, and its lines joined by line feeds. A record of
            several lines is a `WrappedText`.
        """
        for line in lines:
            self._unclassified.append(line)
            if len(line[1]) > MAX_WRAPPED_LINE_CHARACTERS:
                yield from self.flush()
            elif len(self._unclassified) >= BATCH_LINES + CONTEXT_LINES:
                yield from self._classify_lines(BATCH_LINES)
        yield from self.flush()

    def flush(self) -> list[tuple[int, str]]:
        """Return all buffered records. May be called while `join` waits for its next line."""
        records = self._classify_lines(len(self._unclassified))
        self._context = []
        return records

    def _classify_lines(self, line_count: int) -> list[tuple[int, str]]:
        """Return the records that end within the first `line_count` unclassified lines."""
        texts = self._context + [text for _, text in self._unclassified]
        offset = len(self._context)
        soft_breaks = find_soft_breaks(texts)[offset : offset + line_count]
        records = []
        for line, is_soft in zip(self._unclassified, soft_breaks, strict=False):
            self._record.append(line)
            if not is_soft or self._is_record_full():
                records.append(self._pop_record())
        self._context = texts[: offset + line_count][-CONTEXT_LINES:]
        del self._unclassified[:line_count]
        return records

    def _is_record_full(self) -> bool:
        line_count = len(self._record)
        return line_count >= MAX_RECORD_LINES and (
            line_count >= 2 * MAX_RECORD_LINES
            or parse_line(self._record[-1][1]).ending == "terminal"
        )

    def _pop_record(self) -> tuple[int, str]:
        lines, self._record = self._record, []
        text = "\n".join(text for _, text in lines).removesuffix("\r")
        return lines[0][0], WrappedText(text) if len(lines) > 1 else text
