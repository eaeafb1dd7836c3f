"""An experiment's report: printed, and written as Markdown, CSV, LaTeX and PNG."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from graph_ner.errors import GraphNerError
from graph_ner.experiments.plot import write_plot
from graph_ner.experiments.published import build_published_table, get_published_columns
from graph_ner.experiments.summary import RowResults, Summary
from graph_ner.experiments.tables import Table, format_csv
from graph_ner.utils.files import write_text
from graph_ner.utils.terminal import print_message

METRICS_BY_HEADING = {"P": "precision", "R": "recall", "F1": "f1", "outermost F1": "outermost_f1"}
SUFFIXES = (".md", ".csv", ".tex", ".png")


@dataclass(frozen=True)
class Report:
    """The report files `name.*` in `output_directory`."""

    output_directory: Path
    name: str

    @property
    def paths(self) -> list[Path]:
        """The files, in the order of `SUFFIXES`."""
        return [self.output_directory / (self.name + suffix) for suffix in SUFFIXES]

    def check_writable(self) -> None:
        """Raise `GraphNerError` if `write` would replace a file that no experiment wrote."""
        directory = self.output_directory
        if directory.exists() and not directory.is_dir():
            raise GraphNerError(f"--out {directory} is a file; expected a directory")
        for path in self.paths:
            if path.exists() and not self._marker_path.exists():
                raise GraphNerError(
                    f"{path} is not an experiment report and would be overwritten. "
                    "Choose another --out."
                )

    def write(self, summary: Summary, console: Console, *, include_published: bool) -> None:
        """Print the report and write its files.

        Args:
            summary: The results; at least one row.
            console: Receives the tables.
            include_published: Add the published scores, if every row is scored on CoNLL-2012.
        """
        tables = [_build_scores_table(summary)]
        records = [_build_csv_record(row) for row in summary.rows]
        if include_published and all(row.split.is_conll_2012 for row in summary.rows):
            tables.append(build_published_table(summary.rows))
            for record, row in zip(records, summary.rows, strict=True):
                record |= get_published_columns(row)
        for table in tables:
            table.print(console)
        markdown_path, csv_path, latex_path, plot_path = self.paths
        write_text(self._marker_path, "")
        write_text(markdown_path, "\n".join(table.to_markdown() for table in tables))
        write_text(csv_path, format_csv(records))
        write_text(latex_path, "\n".join(table.to_latex() for table in tables))
        for note in write_plot(summary, plot_path):
            print_message(console, note, "yellow")
        print_message(console, f"\nWrote {', '.join(map(str, self.paths))}", "bold")

    @property
    def _marker_path(self) -> Path:
        """An empty file, which records that an experiment wrote `paths`."""
        return self.output_directory / f".{self.name}.report"


def _build_scores_table(summary: Summary) -> Table:
    records = [_format_cells(row, is_baseline=row is summary.baseline) for row in summary.rows]
    columns = {heading: [record[heading] for record in records] for heading in records[0]}
    if not any(row.difference for row in summary.rows):
        del columns["difference"], columns["95% interval"], columns["p"]
    notes = [*(f"Failed: {failure}" for failure in summary.failures), *summary.notes]
    return Table(summary.title, columns, {"row", "trees"}, notes, {"seeds", "size"})


def _format_cells(row: RowResults, *, is_baseline: bool) -> dict[str, str]:
    cells = {"row": row.name}
    for heading, metric in METRICS_BY_HEADING.items():
        cells[heading] = str(row.compute_stats(metric))
    cells["seeds"] = str(len(row.results))
    cells |= {"difference": "baseline" if is_baseline else "", "95% interval": "", "p": ""}
    if difference := row.difference:
        cells["difference"] = _format_signed(difference.value)
        cells["95% interval"] = (
            f"{_format_signed(difference.low)} to {_format_signed(difference.high)}"
        )
        cells["p"] = f"{difference.p:.3f}" if difference.p >= 0.001 else "<0.001"
    result = row.first_result
    trees = dict.fromkeys(name or "none" for name in (result.train_trees, result.test_trees))
    return cells | {
        "size": f"{row.config.layers} × {row.config.hidden}",
        "parameters": f"{result.parameters:,}",
        "training s": f"{row.compute_stats('training_seconds').mean:,.0f}",
        "CPU s": f"{row.cpu_seconds:,.0f}" if row.cpu_seconds else "",
        "tokens/s": f"{round(row.compute_stats('tokens_per_second').mean, -1):,.0f}",
        "trees": " → ".join(trees),
    }


def _format_signed(value: float) -> str:
    return f"{value:+z.2f}".replace("-", "−")


def _build_csv_record(row: RowResults) -> dict[str, Any]:
    record: dict[str, Any] = {"row": row.name, "model": row.config.model}
    for metric in METRICS_BY_HEADING.values():
        record[metric], record[f"{metric}_deviation"] = row.compute_stats(metric)
    difference = row.difference or (None,) * 4
    record |= zip(("difference", "difference_low", "difference_high", "p"), difference, strict=True)
    return record | {
        "seeds": " ".join(map(str, row.results)),
        "layers": row.config.layers,
        "hidden": row.config.hidden,
        "parameters": row.first_result.parameters,
        "training_seconds": row.compute_stats("training_seconds").mean,
        "training_cpu_seconds": row.cpu_seconds,
        "tokens_per_second": round(row.compute_stats("tokens_per_second").mean),
        "train_trees": row.first_result.train_trees,
        "test_trees": row.first_result.test_trees,
        "data": row.split.corpus + (" (without words)" if row.split.is_skeleton else ""),
        "split": row.split.name,
    }
