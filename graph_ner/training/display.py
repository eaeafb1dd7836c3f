"""What training prints."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from graph_ner.corpora.corpus import Corpus
from graph_ner.corpora.summary import count_types, describe_split_overlap
from graph_ner.models.model import Model
from graph_ner.registry import TREELESS_MODEL
from graph_ner.sentence import Sentence, count_tokens
from graph_ner.spans import Span
from graph_ner.training.callbacks import Callback
from graph_ner.training.plan import Plan
from graph_ner.training.trainer import Trainer
from graph_ner.utils.terminal import print_message, sanitize_text
from graph_ner.viz.highlight import highlight_text

Item = TypeVar("Item")

MAX_EXAMPLE_TOKENS = 60
EPOCH_HEADER = "epoch     loss      P      R     F1  seconds"
EPOCH_ROW = "{epoch:>5} {loss:>8.4f} {precision:>6.1f} {recall:>6.1f} {f1:>6.1f} {seconds:>8.1f}"


class ProgressReporter(Callback):
    """Prints `title` and a row for each epoch, and advances `progress`."""

    def __init__(self, progress: Progress, title: str) -> None:
        self._progress, self._console, self._title = progress, progress.console, title

    def on_train_start(self, trainer: Trainer) -> None:
        print_message(self._console, f"\n{self._title}", "bold")
        if trainer.history:
            print_message(self._console, f"Resuming after epoch {len(trainer.history)}.")
        print_message(self._console, EPOCH_HEADER, "dim")
        self._task = self._progress.add_task("", total=trainer.epochs * trainer.steps_per_epoch)

    def on_step_end(self, trainer: Trainer) -> None:
        self._progress.update(self._task, completed=trainer.step)

    def on_epoch_end(self, trainer: Trainer) -> None:
        suffix = "  best" if trainer.best_epoch == len(trainer.history) else ""
        print_message(self._console, EPOCH_ROW.format(**trainer.history[-1]) + suffix)

    def on_train_end(self, trainer: Trainer) -> None:
        if len(trainer.history) < trainer.epochs:
            message = f"Stopped early: the best dev score was in epoch {trainer.best_epoch}."
            print_message(self._console, message)


class Display:
    """Formats each phase of a training run on `console`."""

    def __init__(self, console: Console) -> None:
        self.console = console

    def print_message(self, message: str, style: str = "") -> None:
        """Print `message` unwrapped, in the Rich `style`."""
        print_message(self.console, message, style)

    def print_notes(self, notes: Iterable[str]) -> None:
        """Print `notes` as warnings."""
        for note in notes:
            self.print_message(note, "yellow")

    def print_corpus(self, corpus: Corpus) -> None:
        """Print one sentence as it was read and the counts, so that a misread file is visible."""
        self.print_message(f"Data: {corpus.name}", "bold")
        labelled = [sentence for sentence in corpus.splits["train"] if sentence.entities]
        example = next((s for s in labelled if 5 < len(s.tokens) < 40), None)
        example = example or min(labelled, key=lambda sentence: len(sentence.tokens))
        self.console.print(Text("A sentence as read: ") + _highlight_sentence(example))
        self.console.print(_build_count_table(corpus))
        self.print_notes([*corpus.notes, *describe_split_overlap(corpus)])

    def print_plan(self, plan: Plan) -> None:
        """Print the choices and warnings of `plan`."""
        for line in plan.summary:
            self.print_message(line)
        config = plan.metadata.config
        if config.init_from:
            self.print_message(f"Initial weights: {config.init_from}.")
        if plan.distillation:
            text, limit = plan.distillation.text, config.max_unlabeled_tokens
            teacher = config.teacher or f"{TREELESS_MODEL} over {config.teacher_encoder}"
            self.print_message(
                f"Teacher: {teacher}. Unlabelled text: {text.sentence_count:,} sentences, "
                f"{text.token_count:,} tokens of at most {limit:,}."
            )
        self.print_notes(plan.notes)

    def print_model(self, model: Model, run_directory: Path) -> None:
        """Print the size and hardware of `model`, and its `run_directory`."""
        config = model.config
        self.print_message(
            f"Model: {config.model}, {config.layers} × {config.hidden}, "
            f"{model.parameter_count:,} parameters beside the word table. "
            f"{config.device}, {config.precision}, {config.schedule} schedule. Run: {run_directory}"
        )
        if config.encoder:
            mode = "fine-tuned" if config.fine_tune else "frozen"
            self.print_message(f"Encoder: {config.encoder}, {mode}.")

    def track(self, items: Iterable[Item], total: int) -> Iterator[Item]:
        """Yield `total` `items` under a progress bar. A log file gets a line for each tenth."""
        with self._create_progress() as progress:
            for count, item in enumerate(progress.track(items, total), 1):
                if progress.disable and total >= 20 and 10 * count % total < 10:
                    self.print_message(f"{count / total:.0%}", "dim")
                yield item

    @contextmanager
    def report_progress(self, title: str) -> Iterator[Callback]:
        """Yield a callback that reports training. Its progress bar is removed on exit."""
        with self._create_progress() as progress:
            yield ProgressReporter(progress, title)

    def _create_progress(self) -> Progress:
        columns = BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("left")
        return Progress(
            *columns,
            console=self.console,
            transient=True,
            refresh_per_second=2,
            disable=not self.console.is_terminal,
        )


def _highlight_sentence(sentence: Sentence) -> Text:
    tokens = sentence.tokens[:MAX_EXAMPLE_TOKENS]
    offsets = list(accumulate((len(token) + 1 for token in tokens), initial=0))
    spans = [
        Span(offsets[start], offsets[end] - 1, label)
        for start, end, label in sentence.entities
        if end <= len(tokens)
    ]
    return highlight_text(" ".join(tokens), spans)


def _build_count_table(corpus: Corpus) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column()
    for name in corpus.splits:
        table.add_column(name, justify="right")
    splits = corpus.splits.values()
    table.add_row("sentences", *(f"{len(split):,}" for split in splits))
    table.add_row("tokens", *(f"{count_tokens(split):,}" for split in splits))
    counts = count_types(corpus)
    for label in sorted({label for split_counts in counts.values() for label in split_counts}):
        cells = (f"{counts[name].get(label, 0):,}" for name in corpus.splits)
        table.add_row(Text(sanitize_text(label)), *cells)
    return table
