"""Aggregates each row's results over seeds, tests them against the baseline, and adds notes."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graph_ner.config import Config
from graph_ner.experiments.bootstrap import RESAMPLE_COUNT, Difference, run_paired_bootstrap
from graph_ner.experiments.scored_split import ScoredSplit
from graph_ner.experiments.store import Result

MATCHING_TOLERANCE = 0.05
"""The relative error of a matched parameter count above which the report has a note."""


class MetricStats(NamedTuple):
    """A metric's mean and sample standard deviation over seeds; the latter is None for one seed."""

    mean: float
    deviation: float | None

    def __str__(self) -> str:
        return f"{self.mean:.2f}" + ("" if self.deviation is None else f" ± {self.deviation:.2f}")


@dataclass
class RowResults:
    """A row with at least one result.

    Attributes:
        name: The row's name.
        config: Its resolved options.
        split: The split that it was scored on.
        target_parameters: The parameter count that it was matched to, if any.
        results: The results by seed.
        difference: The test against the baseline, if there was one.
    """

    name: str
    config: Config
    split: ScoredSplit
    target_parameters: int | None
    results: dict[int, Result]
    difference: Difference | None = None

    @property
    def first_result(self) -> Result:
        """The result of the first seed, for fields that do not depend on the seed."""
        return next(iter(self.results.values()))

    @property
    def cpu_seconds(self) -> float | None:
        """The mean CPU time of training, over the runs that recorded it."""
        times = [seconds for result in self.results.values() if (seconds := result.cpu_seconds)]
        return statistics.mean(times) if times else None

    def get_values(self, metric: str) -> list[float]:
        """Return each seed's `metric`: precision, recall, f1, outermost_f1 or a `Result` field."""
        results = self.results.values()
        if metric == "outermost_f1":
            return [result.outermost.f1 for result in results]
        is_field = metric in Result.model_fields
        return [getattr(result if is_field else result.total, metric) for result in results]

    def compute_stats(self, metric: str) -> MetricStats:
        """Return the mean and standard deviation of `get_values(metric)`."""
        values = self.get_values(metric)
        deviation = statistics.stdev(values) if len(values) > 1 else None
        return MetricStats(statistics.mean(values), deviation)


@dataclass
class Summary:
    """The content of a report.

    Attributes:
        rows: The rows that have results.
        baseline: The baseline among `rows`, if it has a result.
        notes: The notes below the table.
        failures: One message for each row or run that failed.
    """

    rows: list[RowResults]
    baseline: RowResults | None
    notes: list[str]
    failures: list[str]

    @property
    def title(self) -> str:
        """The caption of the table and the plot."""
        splits = dict.fromkeys(f"{row.split.corpus}, {row.split.name}" for row in self.rows)
        is_skeleton = any(row.split.is_skeleton for row in self.rows)
        return f"Scores on {'; '.join(splits)}" + (": a run without words" if is_skeleton else "")


def summarize_results(
    rows: list[RowResults], baseline_name: str | None, notes: Sequence[str], failures: list[str]
) -> Summary:
    """Build the summary.

    Args:
        rows: The rows that have results. Their `difference` is set in place.
        baseline_name: The name of the baseline row, if the design has one.
        notes: Notes to include among the generated ones.
        failures: One message for each row or run that failed.
    """
    baseline = next((row for row in rows if row.name == baseline_name), None)
    notes = [*_describe_data(rows), *notes, *_describe_seeds(rows)]
    if baseline:
        notes += _compare_with_baseline(rows, baseline) + _describe_narrow_rows(rows, baseline)
    elif baseline_name:
        notes.append(f"The baseline, {baseline_name}, has no result, so nothing is tested.")
    return Summary(rows, baseline, [*notes, *_describe_costs(rows)], failures)


def _compare_with_baseline(rows: Sequence[RowResults], baseline: RowResults) -> list[str]:
    """Set `difference` in each row that can be paired with `baseline`, and return notes."""
    split, notes = baseline.split, []
    baseline_counts = _sum_counts_by_unit(baseline, split)
    for row in rows:
        if row.split.gold_fingerprint != split.gold_fingerprint:
            notes.append(f"{row.name} is scored on other data than the baseline, so is not tested.")
        elif row is not baseline:
            row.difference = run_paired_bootstrap(_sum_counts_by_unit(row, split), baseline_counts)
    if any(row.difference for row in rows):
        notes.append(
            f"Difference: F1 minus that of {baseline.name}. Its 95% interval and two-sided p are "
            f"from a paired bootstrap: {RESAMPLE_COUNT:,} resamples of the "
            f"{split.unit_count:,} {split.unit}, and of the seeds where there are several. "
            "p is not corrected for multiple comparisons."
        )
    return notes


def _sum_counts_by_unit(row: RowResults, split: ScoredSplit) -> np.ndarray:
    """Return the correct, predicted and gold entity counts as [seeds, units, 3]."""
    counts = np.zeros((len(row.results), split.unit_count, 3), dtype=np.int64)
    for seed_counts, result in zip(counts, row.results.values(), strict=True):
        np.add.at(seed_counts, split.unit_indices, result.sentences)
    return counts


def _describe_data(rows: Sequence[RowResults]) -> list[str]:
    notes = [note for row in rows for note in (*row.split.notes, *row.first_result.notes)]
    if any(row.split.is_skeleton for row in rows):
        notes.insert(
            0, "Every word is [WORD]: this is a run without words, and no OntoNotes score."
        )
    if any(not (row.config.data or row.config.train) for row in rows):
        notes.append("The sample is small and model-labelled, so this is no measure of accuracy.")
    return list(dict.fromkeys(notes))


def _describe_seeds(rows: Sequence[RowResults]) -> list[str]:
    single_seed_names = [row.name for row in rows if len(row.results) == 1]
    is_every_row = len(single_seed_names) == len(rows)
    notes = [] if is_every_row else ["± is the sample standard deviation over seeds."]
    if single_seed_names:
        subject = "Each row has" if is_every_row else f"{', '.join(single_seed_names)}:"
        notes.append(
            f"{subject} one seed, so no deviation is known, and tests ignore seed variance."
        )
    return notes


def _describe_narrow_rows(rows: Sequence[RowResults], baseline: RowResults) -> list[str]:
    return [
        f"Matching gives {row.name} hidden = {row.config.hidden}, against the baseline's "
        f"{baseline.config.hidden}. For equal hidden sizes, set match = false in its row."
        for row in rows
        if row.target_parameters and 2 * row.config.hidden < baseline.config.hidden
    ]


def _describe_costs(rows: Sequence[RowResults]) -> list[str]:
    notes = ["Parameter counts exclude the word embedding table."]
    targets = {row.name: row.target_parameters for row in rows if row.target_parameters}
    if targets:
        counts = dict.fromkeys(f"{target:,}" for target in targets.values())
        notes[0] += f" Hidden sizes are matched to {' or '.join(counts)} parameters."
    for row in rows:
        count = row.first_result.parameters
        if row.name in targets and abs(count / targets[row.name] - 1) > MATCHING_TOLERANCE:
            notes.append(
                f"{row.name} could not be matched: the nearest hidden size gives {count:,}."
            )
    on_cpu = all(row.config.device == "cpu" for row in rows)
    return [
        *notes,
        "Training s is the wall-clock time of a run's epochs, which grows when jobs share cores; "
        "CPU s is its process's time, preparation included, and unknown for a resumed run.",
        "Tokens/s is warm-cache tagging, from tokens and any trees to entities, preprocessing "
        f"included, per CPU second of the process{'' if on_cpu else ' (on a GPU: wall-clock)'}.",
    ]
