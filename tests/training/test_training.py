"""Training end to end: the run directory, and interrupting, resuming and overwriting a run."""

import errno
import json
import multiprocessing
import os
import shutil
import signal
from pathlib import Path

import pytest
import torch
from filelock import FileLock

import graph_ner
from graph_ner.errors import GraphNerError
from graph_ner.graphs.batching import batch_by_length
from graph_ner.runs.run_directory import Run
from graph_ner.runs.tensors import load_tensors
from graph_ner.scoring.scores import Counts
from graph_ner.training import callbacks
from graph_ner.training.callbacks import Callback
from graph_ner.training.objectives import EntityObjective
from tests.helpers.samples import TINY_OPTIONS, write_corpus

OPTIONS = TINY_OPTIONS | {
    "epochs": 3,
    "parser": True,
    "parser_epochs": 1,
    "schedule": "topo",
    "threads": 1,
}


def train_run(corpus, out, **options):
    return graph_ner.train(data=corpus, out=out, **OPTIONS | options)


def load_weights(directory):
    return {path.name: load_tensors(path)[0] for path in directory.glob("*.safetensors")}


def assert_same_weights(actual_directory, expected_directory):
    torch.testing.assert_close(
        load_weights(actual_directory), load_weights(expected_directory), atol=0, rtol=0
    )


def intercept_save(monkeypatch, name, count, action):
    """Run `action` when the file is written but not yet renamed, for the `count`th time."""
    original_replace, saved_names = Path.replace, []

    def replace(path, target):
        saved_names.append(Path(target).name)
        if saved_names[-1] == name and saved_names.count(name) == count:
            action()
        return original_replace(path, target)

    monkeypatch.setattr(Path, "replace", replace)


def raise_interrupt():
    raise KeyboardInterrupt


@pytest.fixture(scope="module")
def reference_run(small_corpus, tmp_path_factory):
    directory = tmp_path_factory.mktemp("reference") / "run"
    train_run(small_corpus, directory)
    return directory


def test_run_directory_contents(reference_run):
    assert sorted(path.name for path in reference_run.glob("[!.]*")) == [
        "metrics.jsonl",
        "model.json",
        "model.safetensors",
        "parser-metrics.jsonl",
        "parser.json",
        "parser.safetensors",
        "run.json",
    ]
    metadata = json.loads((reference_run / "run.json").read_text())
    assert (metadata["format_version"], metadata["trees"], metadata["raw_trees"]) == (
        2,
        "corpus",
        "builtin",
    )
    assert (metadata["config"]["decode"], metadata["config"]["dropout"]) == ("flat", 0.35)
    assert [row["epoch"] for row in Run.open(reference_run).history] == [1, 2, 3]


def test_another_seed_gives_other_weights(small_corpus, reference_run, tmp_path):
    train_run(small_corpus, tmp_path, seed=1)
    with pytest.raises(AssertionError):
        assert_same_weights(tmp_path, reference_run)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("parser.safetensors", 1),
        ("metrics.jsonl", 2),
        ("model-resume.safetensors", 3),
        ("run.json", 2),
    ],
)
def test_resuming_after_ctrl_c_ends_as_an_uninterrupted_run(
    small_corpus, reference_run, tmp_path, monkeypatch, name, count
):
    intercept_save(monkeypatch, name, count, raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        train_run(small_corpus, tmp_path)
    graph_ner.train(out=tmp_path, resume=True, quiet=True)
    assert_same_weights(tmp_path, reference_run)


def train_until_killed(corpus, out):
    with pytest.MonkeyPatch.context() as patch:
        intercept_save(
            patch, "model-resume.safetensors", 2, lambda: os.kill(os.getpid(), signal.SIGKILL)
        )
        train_run(corpus, out)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_resuming_after_sigkill_in_a_save(small_corpus, reference_run, tmp_path):
    child = multiprocessing.get_context("spawn").Process(
        target=train_until_killed, args=(small_corpus, tmp_path)
    )
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL
    assert list(tmp_path.glob(".*.partial"))
    assert graph_ner.load(tmp_path).types
    graph_ner.train(out=tmp_path, resume=True, quiet=True)
    assert_same_weights(tmp_path, reference_run)
    assert not list(tmp_path.glob(".*.partial"))


def test_a_full_disk_keeps_the_last_good_state(small_corpus, reference_run, tmp_path, monkeypatch):
    def raise_disk_full():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    intercept_save(monkeypatch, "model-resume.safetensors", 2, raise_disk_full)
    with pytest.raises(GraphNerError, match=r"model-resume.safetensors: No space left"):
        train_run(small_corpus, tmp_path)
    graph_ner.train(out=tmp_path, resume=True, quiet=True)
    assert_same_weights(tmp_path, reference_run)


def test_resuming_with_other_options_or_data_names_the_difference(reference_run, tmp_path):
    run = shutil.copytree(reference_run, tmp_path / "run")
    with pytest.raises(GraphNerError, match="--hidden was 16 and is now 20"):
        graph_ner.train(out=run, resume=True, hidden=20, quiet=True)
    other = write_corpus(tmp_path / "other", (59, 20, 20))
    with pytest.raises(GraphNerError, match="the train data has changed"):
        graph_ner.train(out=run, resume=True, data=other, quiet=True)
    assert_same_weights(run, reference_run)


def test_overwriting_needs_a_flag(small_corpus, reference_run, tmp_path):
    with pytest.raises(GraphNerError, match="already holds a run"):
        train_run(small_corpus, reference_run)
    with pytest.raises(GraphNerError, match="holds other files"):
        train_run(small_corpus, small_corpus, overwrite=True)
    with FileLock(tmp_path / ".lock"), pytest.raises(GraphNerError, match="another process"):
        train_run(small_corpus, tmp_path)


def test_an_overwritten_run_stays_until_the_new_one_is_complete(
    small_corpus, reference_run, tmp_path, monkeypatch
):
    run = shutil.copytree(reference_run, tmp_path / "run")
    (run / "notes.txt").write_text("mine")
    intercept_save(monkeypatch, "metrics.jsonl", 2, raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        train_run(small_corpus, run, overwrite=True, hidden=12, parser=False)
    assert_same_weights(run, reference_run)
    assert graph_ner.train(out=run, resume=True, quiet=True).run.config.hidden == 12
    assert (run / "notes.txt").read_text() == "mine"
    assert list(load_weights(run)) == ["model.safetensors"]
    assert not (run / ".replacement").exists()


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_best(
    small_corpus, tmp_path, monkeypatch
):
    class CorruptWeights(Callback):
        def on_epoch_end(self, trainer):
            trainer.model.readout.bias.data.fill_(float("nan"))

    with pytest.raises(GraphNerError, match="no longer finite in epoch 2"):
        train_run(small_corpus, tmp_path, parser=False, callbacks=[CorruptWeights()])
    assert all(p.isfinite().all() for p in graph_ner.load(tmp_path).model.parameters())


@pytest.mark.parametrize(("min_updates", "epochs_run"), [(1, 4), (800, 8)])
def test_early_stopping_waits_for_enough_updates(
    small_corpus, tmp_path, monkeypatch, min_updates, epochs_run
):
    decreasing_counts = iter(range(90, 0, -10))
    monkeypatch.setattr(
        EntityObjective, "score", lambda *_: Counts(next(decreasing_counts), 100, 100)
    )
    monkeypatch.setattr(callbacks, "MIN_UPDATES", min_updates)
    tagger = graph_ner.train(
        data=small_corpus, out=tmp_path, **TINY_OPTIONS | {"epochs": 8, "patience": 2}
    )
    assert len(tagger.run.history) == epochs_run


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("model.safetensors", lambda data: data[:-100], "missing or damaged"),
        ("model.safetensors", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        ("model.json", lambda data: data.replace(b"PERSON", b"PARSON"), "does not belong"),
        ("model.json", lambda data: data[:50], "model.json is damaged"),
        ("run.json", lambda data: b"[]", "run.json is damaged"),
        (
            "run.json",
            lambda data: data.replace(b'format_version": 2', b'format_version": 3'),
            "Upgrade graph-ner",
        ),
    ],
)
def test_a_damaged_or_newer_run_is_rejected(reference_run, tmp_path, name, damage, cause):
    run = shutil.copytree(reference_run, tmp_path / "run")
    (run / name).write_bytes(damage((run / name).read_bytes()))
    with pytest.raises(GraphNerError, match=cause):
        graph_ner.load(run)


def test_the_same_command_with_resume_starts_a_run_that_had_saved_nothing(
    small_corpus, reference_run, tmp_path
):
    with pytest.raises(GraphNerError, match="no such run directory"):
        graph_ner.train(out=tmp_path / "typo", resume=True)
    train_run(small_corpus, tmp_path / "run", resume=True)
    assert_same_weights(tmp_path / "run", reference_run)


def test_batches_hold_every_sentence_once_and_little_padding():
    lengths = [1] * 1400 + [7] * 10 + [1500, 20_000]
    batches = batch_by_length(lengths, 3000)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert max(len(batch) * max(lengths[i] for i in batch) for batch in batches) == 20_000
