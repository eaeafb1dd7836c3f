"""`--mode experiment` from end to end, on a few sentences."""

import csv
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from graph_ner.cli import main
from graph_ner.experiments import jobs, planning, report
from graph_ner.experiments.design import ExperimentFile
from graph_ner.runs.run_directory import Run
from graph_ner.training.checkpointing import Checkpointing
from tests.helpers.paths import PROJECT_ROOT
from tests.helpers.samples import write_corpus

SHARED_OPTIONS = """
[options]
data = "corpus"
hidden = 8
epochs = 1
vectors = "none"
characters = false
precision = "fp32"
"""
CELL_TEMPLATE = """
from graph_ner.models.cells import ReluCell

class CustomCell(ReluCell):
    def update(self, node_input, received):
        {}
"""


class Harness:
    """Runs `--mode experiment` on configs in `directory`, and reads what it wrote."""

    def __init__(self, directory, capsys):
        self.directory, self._capsys = directory, capsys
        self.out = directory / "out"

    def run(self, rows, *arguments, header="", name="trial", expected_status=0):
        path = self.directory / f"{name}.toml"
        path.write_text(header + SHARED_OPTIONS + rows)
        return self.run_config(path, *arguments, expected_status=expected_status)

    def run_config(self, config, *arguments, expected_status=0):
        common = ["--mode", "experiment", "--out", str(self.out)]
        common += [] if "--jobs" in arguments else ["--jobs", "0"]
        exit_code = main([*common, "--config", str(config), *arguments])
        output = "".join(self._capsys.readouterr())
        assert exit_code == expected_status, output
        return output

    def read_csv(self, name="trial"):
        lines = (self.out / f"{name}.csv").read_text(encoding="utf-8").splitlines()
        return {row["row"]: row for row in csv.DictReader(lines)}

    def get_weight_mtimes(self):
        return {path.parent: path.stat().st_mtime_ns for path in self.out.glob("*/*/model.safe*")}


@pytest.fixture
def harness(tmp_path, capsys, monkeypatch):
    write_corpus(tmp_path / "corpus", (24, 8, 8))
    monkeypatch.setattr(report, "write_plot", lambda *_: [])  # slow, and tested with the report
    monkeypatch.setattr(jobs, "MIN_TIMING_SECONDS", 0.001)
    monkeypatch.setattr(jobs.gc, "collect", lambda: 0)
    return Harness(tmp_path, capsys)


def drop_last_line(path):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))


def test_scores_equal_evaluate_and_parameter_counts_are_matched(harness, capsys):
    rows = "[rows.brnn]\nepochs = 12\nlearning_rate = 0.03\n[rows.span]\nlayers = 1\nseeds = [0, 1]"
    harness.run(rows, header='baseline = "brnn"\nmatch = true')
    brnn, span = harness.read_csv().values()
    (run,) = harness.out.glob("runs/brnn-*")
    assert main(["--mode", "evaluate", "--run", str(run), "--json"]) == 0
    expected = json.loads(capsys.readouterr().out)
    assert expected["f1"] > 0
    for metric in ("precision", "recall", "f1"):
        assert float(brnn[metric]) == pytest.approx(expected[metric], abs=1e-3)
    assert (brnn["hidden"], span["seeds"]) == ("8", "0 1")
    # At this size one more hidden unit adds over 10%.
    assert int(span["parameters"]) == pytest.approx(int(brnn["parameters"]), rel=0.07)
    difference = float(span["f1"]) - float(brnn["f1"])
    assert float(span["difference"]) == pytest.approx(difference, abs=1e-3)


def test_rows_and_experiments_share_a_run(harness):
    output = harness.run('[rows.brnn]\n[rows.same]\nmodel = "brnn"\ndropout = 0.35')
    assert "brnn and same have the same options" in output
    before = harness.get_weight_mtimes()
    (harness.directory / "corpus").rename(harness.directory / "moved")
    moved = ["--data", str(harness.directory / "moved"), "--threads", "1"]
    assert "1 reused, 0 pending" in harness.run("[rows.brnn]", *moved, name="other")
    assert len(before) == 1
    assert harness.get_weight_mtimes() == before
    assert harness.read_csv("other")["brnn"]["f1"] == harness.read_csv()["same"]["f1"]


@pytest.mark.parametrize("change", ["option", "train", "dev", "vectors", "lexicon", "class"])
def test_changed_input_trains_a_new_run_and_keeps_the_old_one(harness, change):
    files = {"vectors": "v.txt", "lexicon": "names.txt", "class": "custom_cell.py"}
    files |= {split: f"corpus/{split}.jsonl" for split in ("train", "dev")}
    (harness.directory / "v.txt").write_text("the 1 2\nof 2 1\n")
    (harness.directory / "names.txt").write_text("Ada\nUlm\n")
    (harness.directory / "custom_cell.py").write_text(
        CELL_TEMPLATE.format("return (node_input,)") + "# end\n"
    )
    rows = '[rows.a]\nmodel = "custom_cell.py:CustomCell"\nlexicon.names = "names.txt"\n'
    rows += 'vectors = "v.txt"\n' * (change == "vectors")
    harness.run(rows)
    before = harness.get_weight_mtimes()
    if change != "option":
        drop_last_line(harness.directory / files[change])
    assert "1 pending" in harness.run(rows + "dropout = 0.1" * (change == "option"))
    assert len(harness.get_weight_mtimes()) == 2
    assert before.items() < harness.get_weight_mtimes().items()


def test_another_split_is_scored_without_training(harness):
    harness.run("[rows.brnn]")
    before, cpu_seconds = (
        harness.get_weight_mtimes(),
        harness.read_csv()["brnn"]["training_cpu_seconds"],
    )
    drop_last_line(harness.directory / "corpus" / "test.jsonl")
    assert "1 pending" in harness.run("[rows.brnn]")
    harness.run("[rows.brnn]", "--split", "dev")
    assert harness.get_weight_mtimes() == before
    results = [json.loads(path.read_text()) for path in harness.out.glob("runs/*/scores-test-*")]
    assert sorted(len(result["sentences"]) for result in results) == [7, 8]
    assert harness.read_csv("trial-dev")["brnn"]["training_cpu_seconds"] == cpu_seconds != ""


def test_run_in_format_version_1_is_reused(harness):
    harness.run("[rows.brnn]")
    (run,) = harness.out.glob("runs/brnn-*")
    current = json.loads((run / "run.json").read_text())
    saved = json.loads((PROJECT_ROOT / "tests/saved_runs/v1/brnn-cnn/run.json").read_text())
    metadata = {key: current[key] for key in saved} | {"format_version": 1}
    metadata["config"] = {key: current["config"][key] for key in saved["config"]}
    assert metadata["config"].keys() < current["config"].keys()
    (run / "run.json").write_text(json.dumps(metadata))
    run.rename(run.with_name("brnn-1x8-seed0-0123456789"))  # fewer options gave another hash
    before = harness.get_weight_mtimes()
    assert "1 reused, 0 pending" in harness.run("[rows.brnn]")
    harness.run("[rows.brnn]", "--split", "dev")
    assert harness.get_weight_mtimes() == before


def test_repeated_train_flag_gives_one_row_that_reads_every_file(harness, monkeypatch):
    monkeypatch.chdir(harness.directory)
    lines = Path("corpus/train.jsonl").read_bytes().splitlines(keepends=True)
    paths = [harness.directory / name for name in ("a.jsonl", "b.jsonl")]
    for path, part in zip(paths, (lines[:10], lines[10:]), strict=True):
        path.write_bytes(b"".join(part))
    arguments = ["--train", "a.jsonl", "--train", "b.jsonl"]
    harness.run("[rows.brnn]", *arguments)
    assert list(harness.read_csv()) == ["brnn"]
    (run,) = harness.get_weight_mtimes()
    assert Run.open(run).config.train_paths == [str(path.resolve()) for path in paths]
    assert "1 reused, 0 pending" in harness.run("[rows.brnn]", *arguments)
    drop_last_line(paths[1])
    assert "0 reused, 1 pending" in harness.run("[rows.brnn]", *arguments)


def test_shared_fine_tune_does_not_change_a_row_without_an_encoder(harness):
    rows = "[rows.brnn]\n[rows.brnn-plus]\ntree_hidden = 8"
    harness.run("fine_tune = true\n" + rows)  # continues the [options] table
    before = harness.get_weight_mtimes()
    assert [Run.open(run).config.fine_tune for run in before] == [False, False]
    assert "2 reused, 0 pending" in harness.run(rows)
    assert harness.get_weight_mtimes() == before


def test_planned_metadata_equals_what_training_writes(harness):
    rows = """
    trees = "builtin"
    fine_tune = true
    threads = 1
    [rows]
    brnn-plus = { tree_hidden = 8, match = 150_000 }
    joint-parser = { layers = 1 }
    brnn = {}
    """
    harness.run(rows)
    runs = {run.config.model: run for run in map(Run.open, harness.get_weight_mtimes())}
    experiment_file = ExperimentFile(harness.directory / "trial.toml", {}, quick=False)
    planner = planning.Planner(None)
    exclude = {"finished", "has_tokenizer", "path_index"}  # set during training
    for row in experiment_file.build_design(is_conll_2012=False).rows:
        expected = runs[row.name].metadata.model_dump(exclude=exclude)
        assert planner.resolve_metadata(row).model_dump(exclude=exclude) == expected
    assert runs["brnn-plus"].config.own_trees == 1
    assert runs["joint-parser"].metadata.trees == "corpus"


def test_interrupted_run_resumes_from_its_last_epoch(harness, monkeypatch):
    save, epochs = Checkpointing.on_epoch_end, []

    def save_and_interrupt(callback, trainer):
        save(callback, trainer)
        epochs.append(len(trainer.history))
        if len(trainer.history) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpointing, "on_epoch_end", save_and_interrupt)
    assert "The same command resumes" in harness.run("[rows.brnn]\nepochs = 3", expected_status=130)
    harness.run("[rows.brnn]\nepochs = 3")
    assert epochs == [1, 2, 3]


def test_failed_rows_are_reported_and_other_rows_complete(harness):
    (harness.directory / "custom_cell.py").write_text(CELL_TEMPLATE.format("return 1 / 0"))
    rows = '[rows.custom]\nmodel = "custom_cell:CustomCell"\n'
    rows += '[rows.gcn]\nvectors = "missing.txt"\n[rows.brnn]'
    output = harness.run(rows, header='baseline = "custom"', expected_status=1)
    assert re.search(r"custom, seed 0: .*custom_cell\.py:6: ZeroDivisionError", output)
    assert "gcn: vectors missing.txt: no such file" in output
    assert "The baseline, custom, has no result" in output
    assert list(harness.read_csv()) == ["brnn"]
    assert "ZeroDivisionError" in (harness.out / "trial.md").read_text(encoding="utf-8")


def test_a_crashed_worker_is_reported(harness):
    (harness.directory / "custom_cell.py").write_text(
        CELL_TEMPLATE.format("__import__('os')._exit(3)")
    )
    output = harness.run(
        '[rows.brnn]\n[rows.custom]\nmodel = "custom_cell:CustomCell"',
        "--jobs",
        "1",
        expected_status=1,
    )
    assert "custom, seed 0: the worker process crashed: EXIT(3)" in output
    assert list(harness.read_csv()) == ["brnn"]


def test_only_flag_trains_selected_rows_and_reports_all_stored_rows(harness):
    rows = '[rows.brnn]\n[rows.gcn]\n[rows.gin]\nmodel = "unwritten.py:CustomCell"'
    harness.run(rows, "--only", "brnn")
    assert "Not run: gin." in harness.run(rows, "--only", "gcn", "--seeds", "4")
    assert {name: row["seeds"] for name, row in harness.read_csv().items()} == {
        "brnn": "0",
        "gcn": "4",
    }


def test_concurrent_jobs_train_a_shared_run_once(harness, monkeypatch):
    train_and_score, completed = jobs._train_and_score, []

    def run_twice_concurrently(job, thread_count):
        with ThreadPoolExecutor(2) as pool:
            assert list(pool.map(jobs.run_job, [job] * 2, [thread_count] * 2)) == [None, None]

    monkeypatch.setattr("graph_ner.experiments.runner.run_job", run_twice_concurrently)
    monkeypatch.setattr(
        jobs, "_train_and_score", lambda *args: completed.append(train_and_score(*args))
    )
    harness.run("[rows.brnn]")
    assert len(completed) == 1


def test_the_corpus_is_planned_once_for_many_rows(harness, monkeypatch):
    prepare_plan, plans = planning.prepare_plan, []
    monkeypatch.setattr(
        planning, "prepare_plan", lambda *args: plans.append(args) or prepare_plan(*args)
    )
    harness.run("[rows.brnn]\n[rows.gcn]\nlayers = [1, 2]", "--only", "brnn", header="match = 9000")
    assert len(plans) == 1


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        ('[rows.brnn]\n[rows.a]\nmodel = "absent:Cell"', [], "cannot import absent"),
        ("[rows.brnn]", ["--seeds", "1", "1"], "values must be unique"),
        ("[rows.brnn]", ["--jobs", "-1"], "expected 0 or more"),
        ("[rows.brnn]", ["--vectors", "missing.txt"], "error: vectors missing.txt"),
        ("[rows.brnn]", ["--data", "corpus/train.jsonl"], "there is no test split"),
    ],
)
def test_invalid_input_is_rejected_before_training(harness, monkeypatch, rows, arguments, message):
    monkeypatch.chdir(harness.directory)
    assert message in harness.run(rows, *arguments, expected_status=1)
    assert not harness.out.exists()


def write_skeletons(directory: Path):
    """Three-word sentences in the layout of CoNLL-2012, gold and automatic."""
    parses = {"gold": ("(TOP(S(NP*", "*)", "(VP*)))"), "auto": ("(TOP(S(NP*)", "(VP*", "*)))")}
    for split in ("train", "development", "test"):
        split_directory = directory / split / "data" / "english" / "annotations" / "nw" / "x" / "00"
        split_directory.mkdir(parents=True)
        for kind, bits in parses.items():
            columns = zip(("NNP", "NNP", "VBD"), bits, ("(PERSON*", "*)", "*"), strict=True)
            sentence = "".join(
                f"nw/x/00/{split} 0 {index} [WORD] {tag} {bit} - - - - {name} -\n"
                for index, (tag, bit, name) in enumerate(columns)
            )
            (split_directory / f"{split}.v4_{kind}_skel").write_text(f"{sentence}\n" * 4)


def test_paper_config_runs_on_skeleton_files(harness):
    write_skeletons(harness.directory / "skeletons")
    options = ["--data", str(harness.directory / "skeletons"), "--vectors", "none", "--layers", "1"]
    output = harness.run_config("paper", "--quick", "--only", "brnn", *options)
    assert "this is a run without words, and no OntoNotes score" in output
    assert "too briefly to rank" in output
    assert "Durrett and Klein's row is quoted" in output
    table = harness.read_csv("paper-quick")
    assert [
        (row["train_trees"], row["test_trees"], row["published_f1"]) for row in table.values()
    ] == [
        ("gold", "gold", "88.91"),
        ("auto", "auto", "87.1"),
    ]
    assert (
        table["brnn trees=auto"]["deviations"] == "words, data, vectors, lexicons, optimiser, size"
    )
