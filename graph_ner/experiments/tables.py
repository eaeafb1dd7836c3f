"""Table rendering for the terminal, Markdown, LaTeX and CSV."""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rich.cells import cell_len
from rich.console import Console

from graph_ner.utils.terminal import print_message, sanitize_text

_LATEX_ESCAPES = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as arguments of the line break before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "→": r"$\rightarrow$",
    "−": "$-$",
}


@dataclass
class Table:
    """A table of formatted cells.

    Attributes:
        title: The caption.
        columns: The cells of each column, by heading.
        text_columns: The headings of the left-aligned columns. The others are right-aligned.
        notes: The notes below the table.
        wrap_columns: The headings before which the table may wrap on a narrow terminal.
    """

    title: str
    columns: dict[str, list[str]]
    text_columns: set[str]
    notes: list[str]
    wrap_columns: set[str]

    def print(self, console: Console) -> None:
        """Print to `console`. Columns that do not fit wrap to a block that repeats the first."""
        first_column, *other_columns = self._format_columns(_to_single_line)
        groups: list[list[list[str]]] = [[]]
        for heading, column in zip(list(self.columns)[1:], other_columns, strict=True):
            if heading in self.wrap_columns:
                groups.append([])
            groups[-1].append(column)
        blocks = [[first_column, *groups[0]]]
        for group in groups[1:]:
            if sum(cell_len(cells[0]) + 2 for cells in (*blocks[-1], *group)) - 2 > console.width:
                blocks.append([first_column])
            blocks[-1] += group
        print_message(console, f"\n{self.title}", "bold")
        for block in blocks:
            for index, cells in enumerate(zip(*block, strict=True)):
                print_message(console, "  ".join(cells).rstrip(), "" if index else "bold")
            console.print()
        for note in self.notes:
            print_message(console, note)

    def to_markdown(self) -> str:
        """Return a section with a pipe table, followed by the notes as a list."""
        columns = self._format_columns(_escape_markdown, min_width=3)
        for heading, column in zip(self.columns, columns, strict=True):
            dashes = "-" * (cell_len(column[0]) - 1)
            column.insert(1, f"{dashes}-" if heading in self.text_columns else f"{dashes}:")
        rows = [f"| {' | '.join(cells)} |" for cells in zip(*columns, strict=True)]
        notes = [f"- {_escape_markdown(note)}" for note in self.notes]
        return "\n".join([f"## {_escape_markdown(self.title)}", "", *rows, "", *notes, ""])

    def to_latex(self) -> str:
        """Return a `table*` environment, which needs the packages booktabs and graphicx."""
        rows = [list(self.columns), *zip(*self.columns.values(), strict=True)]
        heading, *body = (" & ".join(map(_escape_latex, cells)) + r" \\" for cells in rows)
        alignment = "".join("l" if name in self.text_columns else "r" for name in self.columns)
        return "\n".join(
            [
                r"% Needs \usepackage{booktabs,graphicx}",
                r"\begin{table*}",
                rf"\caption{{{_escape_latex(self.title)}}}",
                r"\resizebox{\linewidth}{!}{%",
                rf"\begin{{tabular}}{{{alignment}}}",
                r"\toprule",
                heading,
                r"\midrule",
                *body,
                r"\bottomrule",
                r"\end{tabular}}",
                r"\par\smallskip\footnotesize",
                *map(_escape_latex, self.notes),
                "\\end{table*}\n",
            ]
        )

    def _format_columns(self, escape: Callable[[str], str], min_width: int = 0) -> list[list[str]]:
        """Return each column as its heading and its escaped cells, padded to a common width."""
        columns = []
        for heading, raw_cells in self.columns.items():
            cells = [heading, *map(escape, raw_cells)]
            width = max(min_width, *map(cell_len, cells))
            pad = str.ljust if heading in self.text_columns else str.rjust
            # A wide character takes two terminal cells, but counts as one in `len`.
            columns.append([pad(cell, width + len(cell) - cell_len(cell)) for cell in cells])
        return columns


def format_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    """Return `rows` as CSV, with the union of their keys as the header."""
    stream = io.StringIO()
    headings = dict.fromkeys(key for row in rows for key in row)
    writer = csv.DictWriter(stream, list(headings), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _format_csv_cell(value) for key, value in row.items()} for row in rows)
    return stream.getvalue()


def _format_csv_cell(value: Any) -> Any:
    """Round a float, and escape text that a spreadsheet would parse as a formula."""
    if isinstance(value, str):
        return re.sub(r"(^|;)(?=[ \"]*[=+\-@])", r"\1'", _to_single_line(value))
    return round(value, 4) if isinstance(value, float) else value


def _to_single_line(text: str) -> str:
    return sanitize_text(" ".join(text.split()))


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", _to_single_line(text))


def _escape_latex(text: str) -> str:
    return "".join(_LATEX_ESCAPES.get(character, character) for character in _to_single_line(text))
