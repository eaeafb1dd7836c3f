"""Plans an experiment's jobs, runs the pending ones, and collects the results."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path

from rich.console import Console

from graph_ner.errors import GraphNerError
from graph_ner.experiments.design import Design, Row
from graph_ner.experiments.jobs import describe_error, run_job
from graph_ner.experiments.planning import Planner
from graph_ner.experiments.scored_split import ScoredSplit, SplitReader
from graph_ner.experiments.store import Job
from graph_ner.experiments.summary import RowResults, Summary, summarize_results
from graph_ner.experiments.workers import run_jobs
from graph_ner.models.build import load_component_class
from graph_ner.utils.terminal import print_message


@dataclass
class _PlannedRow:
    split: ScoredSplit
    target_parameters: int | None
    jobs: list[Job]


@dataclass
class Experiment:
    """One execution of a design.

    Attributes:
        design: The rows.
        output_directory: The parent of `runs/`.
        split_reader: Reads the split to score on.
        console: Receives progress messages.
    """

    design: Design
    output_directory: Path
    split_reader: SplitReader
    console: Console
    _rows: dict[str, _PlannedRow] = field(default_factory=dict)
    _failures: list[str] = field(default_factory=list)

    def run(self, selected: set[str], seeds: Sequence[int] | None, process_count: int) -> Summary:
        """Train and score the selected rows.

        Args:
            selected: The names of the rows to train.
            seeds: Overrides the seeds of those rows, unless None.
            process_count: The number of worker processes; 0 trains in this process.

        Returns:
            The summary of every row that has a stored result, selected or not.

        Raises:
            GraphNerError: A model cannot be imported, or all selected rows fail with one error.
        """
        self._plan_rows(selected, seeds)
        self._run_pending_jobs(selected, process_count)
        rows = []
        for name, row in self._rows.items():
            stored = {job.metadata.config.seed: job.read_result() for job in row.jobs}
            if results := {seed: result for seed, result in stored.items() if result}:
                config = row.jobs[0].metadata.config
                rows.append(RowResults(name, config, row.split, row.target_parameters, results))
        notes = [*self.design.notes, *self._describe_duplicate_rows()]
        reported = selected | {row.name for row in rows}
        if skipped := [row.name for row in self.design.rows if row.name not in reported]:
            notes.append(f"Not run: {', '.join(skipped)}.")
        baseline = self.design.baseline
        return summarize_results(rows, baseline.name if baseline else None, notes, self._failures)

    def _describe_duplicate_rows(self) -> list[str]:
        """An override, or an option set to its default, can make two rows identical."""
        names_by_path: dict[Path, list[str]] = {}
        for name, row in self._rows.items():
            names_by_path.setdefault(row.jobs[0].result_path, []).append(name)
        return [
            f"{' and '.join(names)} have the same options, so they share their runs."
            for names in names_by_path.values()
            if len(names) > 1
        ]

    def _plan_rows(self, selected: set[str], seeds: Sequence[int] | None) -> None:
        models = (row.config.model for row in self.design.rows if row.name in selected)
        for model in dict.fromkeys(models):
            load_component_class(model)
        planner = Planner(self.design.baseline)
        error_messages = set()
        for row in self.design.rows:
            try:
                row_seeds = seeds if seeds and row.name in selected else row.seeds
                self._rows[row.name] = self._plan_row(planner, row, row_seeds)
            except Exception as error:  # a custom class is built here, and may raise anything
                if row.name in selected:
                    message = describe_error(error)
                    error_messages.add(message)
                    self._failures.append(f"{row.name}: {message}")
        if len(error_messages) == 1 and not selected & set(self._rows):
            raise GraphNerError(error_messages.pop())
        for failure in self._failures:
            print_message(self.console, f"Cannot run {failure}", "red")

    def _plan_row(self, planner: Planner, row: Row, seeds: Sequence[int]) -> _PlannedRow:
        split, metadata = self.split_reader.read(row.config), planner.resolve_metadata(row)
        jobs = []
        for seed in seeds:
            seeded = metadata.model_copy(update={"config": metadata.config.replace(seed=seed)})
            jobs.append(Job.create(self.output_directory, seeded, split.name, split.fingerprint))
        return _PlannedRow(split, planner.compute_target_parameters(row), jobs)

    def _run_pending_jobs(self, selected: set[str], process_count: int) -> None:
        jobs: dict[Path, Job] = {}
        names: dict[Path, list[str]] = {}
        requested = [
            (seed_index, name, job)
            for name, row in self._rows.items()
            for seed_index, job in enumerate(row.jobs)
            if name in selected
        ]
        # Every row's first seed runs first, so that an interrupted experiment has a complete table.
        for _, name, job in sorted(requested, key=itemgetter(0)):
            jobs[job.result_path] = job
            names.setdefault(job.result_path, []).append(f"{name}, seed {job.metadata.config.seed}")
        pending = [job for job in jobs.values() if job.read_result() is None]
        reused_count = len(jobs) - len(pending)
        print_message(self.console, f"Runs: {reused_count} reused, {len(pending)} pending.")

        def get_job_name(job: Job) -> str:
            return " = ".join(names[job.result_path])

        def on_start(job: Job) -> None:
            print_message(self.console, f"Training {get_job_name(job)}: {job.directory}", "dim")

        with closing(run_jobs(run_job, pending, process_count, on_start)) as completed:
            for number, (job, error_message) in enumerate(completed, 1):
                heading = f"[{number}/{len(pending)}] {get_job_name(job)}"
                if result := job.read_result():
                    outcome = f"F1 {result.total.f1:.2f}, {result.training_seconds:.0f} s"
                    print_message(self.console, f"{heading}: {outcome}")
                else:
                    self._failures.append(f"{get_job_name(job)}: {error_message}")
                    print_message(self.console, f"{heading} failed: {error_message}", "red")
