"""Runs one job: trains or resumes its run, then scores and times it."""

import gc
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple
from typing import Any

from filelock import FileLock

from graph_ner.corpora.corpus import compute_fingerprint
from graph_ner.errors import GraphNerError
from graph_ner.experiments.store import RESULT_PREFIX, Job, Result, get_run_identity
from graph_ner.inference.evaluation import EvaluationSplit, load_split
from graph_ner.inference.tagger import Tagger
from graph_ner.runs.run_directory import METADATA_FILE, read_json_model
from graph_ner.scoring.scores import score_predictions
from graph_ner.sentence import Sentence, count_tokens
from graph_ner.training.api import train
from graph_ner.utils.files import write_text

MIN_TIMING_SECONDS = 0.3
"""A small split is tagged repeatedly until this much time has elapsed."""


def run_job(job: Job, thread_count: int) -> str | None:
    """Complete `job` on `thread_count` threads. Return None, or the error message if it fails."""
    try:
        job.directory.parent.mkdir(parents=True, exist_ok=True)
        # Another experiment may need the same run. The second waits for the lock and reuses it.
        with FileLock(job.directory.with_name(f".{job.directory.name}.lock")):
            if job.read_result() is None:
                _train_and_score(job, thread_count)
    except (Exception, SystemExit) as error:
        return describe_error(error)
    return None


def describe_error(error: BaseException) -> str:
    """Format `error`. An unexpected one, as from a custom class, includes its file and line."""
    if isinstance(error, GraphNerError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    frame = ([frame for frame in frames if "site-packages" not in frame.filename] or frames)[-1]
    return f"{frame.filename}:{frame.lineno}: {type(error).__name__}: {error}"


def _train_and_score(job: Job, thread_count: int) -> None:
    config = job.metadata.config
    options: dict[str, Any] = config.model_dump() | {"threads": config.threads or thread_count}
    resume, start_time = (job.directory / METADATA_FILE).exists(), time.process_time()
    tagger = train(out=job.directory, resume=resume, quiet=True, **options)
    cpu_seconds = _read_stored_cpu_seconds(job) if resume else time.process_time() - start_time
    split = load_split(tagger, job.split)
    matches_plan = get_run_identity(tagger.run.metadata) == get_run_identity(job.metadata)
    if not matches_plan or compute_fingerprint(split.original_sentences) != job.split_fingerprint:
        raise GraphNerError("the data or the model file changed during the experiment. Rerun it.")
    result = _measure_result(tagger, split, job, cpu_seconds)
    write_text(job.result_path, result.model_dump_json() + "\n")


def _read_stored_cpu_seconds(job: Job) -> float | None:
    """Return the CPU time in the run's result on another split, if it has one."""
    for path in job.directory.glob(f"{RESULT_PREFIX}*.json"):
        with suppress(GraphNerError):
            return read_json_model(path, Result).cpu_seconds
    return None


def _measure_result(
    tagger: Tagger, split: EvaluationSplit, job: Job, cpu_seconds: float | None
) -> Result:
    predictions = tagger.predict(split.sentences)
    return Result(
        split_fingerprint=job.split_fingerprint,
        train_trees=split.train_trees,
        test_trees=split.test_trees,
        parameters=tagger.model.parameter_count,
        training_seconds=sum(epoch["seconds"] for epoch in tagger.run.history),
        cpu_seconds=cpu_seconds,
        tokens_per_second=_measure_throughput(tagger, split.sentences),
        outermost=score_predictions(predictions, outermost_only=True).total,
        # The readers' notes quote paths and words, which must not be stored in a run.
        notes=[note for note in split.notes if note not in split.reader_notes],
        sentences=[astuple(score_predictions([prediction]).total) for prediction in predictions],
    )


def _measure_throughput(tagger: Tagger, sentences: Sequence[Sentence]) -> float:
    # Jobs share the cores, so CPU time is the comparable clock, but it excludes GPU work.
    clock = time.process_time if tagger.model.device.type == "cpu" else time.perf_counter
    gc.collect()
    start_time, token_count = clock(), 0
    while (seconds := clock() - start_time) < MIN_TIMING_SECONDS or not token_count:
        tagger.predict(sentences)
        token_count += count_tokens(sentences)
    return token_count / seconds
