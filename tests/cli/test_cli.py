"""`--mode train` and `--mode evaluate` through the command line."""

import io
import json
import shlex

import pytest

from graph_ner.cli import main
from graph_ner.config import read_config
from tests.helpers.samples import write_corpus

TINY_FLAGS = ["--epochs", "1", "--hidden", "8", "--vectors", "none"]


def run_evaluate(capsys, run, *options):
    capsys.readouterr()
    assert main(["--mode", "evaluate", "--run", str(run), "--json", *map(str, options)]) == 0
    return json.loads(capsys.readouterr().out)


def test_default_training_works_twice_and_prints_valid_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["--mode", "train", *TINY_FLAGS, "--no-parser"]) == 0
    capsys.readouterr()
    assert main(["--mode", "train", *TINY_FLAGS]) == 0
    output = capsys.readouterr().out
    assert "Vectors: none" in output
    assert "Decoding: flat" in output
    assert "model-labelled" in output
    commands = [shlex.split(line) for line in output.partition("Next:\n")[2].splitlines()]
    assert len(commands) == 4
    for command in commands:
        assert "runs/sample-brnn-cnn-2" in command
        assert main(command[command.index("--mode") :]) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--mode trian", "Did you mean 'train'?"),
        ("train", "--mode train"),
        ("--mode train --epoch 3", "Did you mean '--epochs'?"),
        ("--mode train --epochs 0", "epochs = '0': input should be greater than or equal to 1"),
        ("--mode train --model brn", "Did you mean 'brnn'?"),
        ("--mode train --trees balance", "Did you mean 'balanced'?"),
        ("--mode train --data nowhere", "nowhere"),
        ("--mode train --lexicon people.txt", "expected NAME=FILE"),
        ("--mode train --lexicon a=people.txt", "people.txt: No such file"),
        ("--mode train --vectors glove.txt", "glove.txt: no such file"),
        ("--mode train --config other.toml", "other.toml: no such file"),
        ("--mode train --config typo.toml", "typo.toml: unknown option 'hiden'. Did you mean"),
        ("--mode train --config broken.toml", "line 1"),
        ("--mode train --device gpu", "--device gpu"),
        ("--mode train --device meta --schedule topo", "topo runs on the CPU only"),
        ("--mode train --device meta --model gcn", "need a CUDA build of DGL"),
        ("--mode train --resume", "--out RUN"),
        ("--mode evaluate --run nowhere", "nowhere: no such run directory"),
        ("--mode train --mode stats", "--mode is given more than once (train, then stats)"),
        ("--mode train --epochs 1 --epochs=2", "--epochs is given more than once"),
        ("--mode stats --dev a --dev b", "--dev is given more than once"),
        ("--mode predict --run a --run b", "--run is given more than once"),
        ("--mode evaluate --split test --split dev", "--split is given more than once"),
        ("--mode visualize --output a --output b", "--output is given more than once"),
        ("--mode experiment --jobs 1 --jobs 1", "--jobs is given more than once"),
        ("--mode evaluate", "required: --run"),
    ],
)
def test_usage_error_is_one_line(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "typo.toml").write_text("hiden = 3")
    (tmp_path / "broken.toml").write_text("model = brnn")
    assert main(arguments.split()) == 1
    error = capsys.readouterr().err
    assert message in error
    assert error.count("\n") == 1
    assert not (tmp_path / "runs").exists()


def test_config_with_bom_crlf_and_relative_paths_is_read(tmp_path):
    directory = tmp_path / "mes données"
    directory.mkdir()
    write_corpus(directory / "corpus")
    (directory / "a.toml").write_bytes('\ufeffdata = "corpus" \r\nbatch-size = 8\r\n'.encode())
    assert read_config(directory / "a.toml") == {"data": str(directory / "corpus"), "batch_size": 8}
    assert [read_config("paper")[key] for key in ("layers", "hidden")] == [3, 350]


def test_evaluate_agrees_with_training_and_across_schedules(tiny_run, capsys):
    report = run_evaluate(capsys, tiny_run, "--split", "dev", "--precision", "fp32")
    history = map(json.loads, (tiny_run / "metrics.jsonl").read_text().splitlines())
    assert report["f1"] == max(row["f1"] for row in history) > 40
    assert (report["train_trees"], report["test_trees"]) == ("corpus", "corpus")
    assert report["recall"] <= report["recall_ceiling"] <= 100
    assert sum(row["gold"] for row in report["types"].values()) == report["gold"]
    errors = {kind: sum(causes.values()) for kind, causes in report["errors"].items()}
    assert errors == {
        "false_negatives": report["gold"] - report["correct"],
        "false_positives": report["predicted"] - report["correct"],
    }
    topo = run_evaluate(
        capsys, tiny_run, "--split", "dev", "--precision", "fp32", "--schedule", "topo"
    )
    assert topo["types"] == report["types"]


def test_evaluate_scores_builtin_trees(tiny_run, capsys):
    report = run_evaluate(capsys, tiny_run, "--trees", "builtin")
    assert report["test_trees"] == "builtin"
    assert 20 < report["parser"]["f1"] < 99


def test_evaluate_reports_unknown_entity_types(tiny_run, tmp_path, capsys):
    record = {"tokens": ["Aspirin", "works"], "entities": [{"start": 0, "end": 1, "label": "DRUG"}]}
    (tmp_path / "test.jsonl").write_text(json.dumps(record))
    report = run_evaluate(capsys, tiny_run, "--data", tmp_path)
    assert (report["types"]["DRUG"]["gold"], report["recall"]) == (1, 0)
    assert report["test_trees"] == "builtin"
    assert any("does not know: DRUG" in note for note in report["notes"])


def test_trees_of_another_label_scheme_are_rejected(tiny_run, tmp_path, capsys):
    record = {"tree": "(root (nsubj (PROPN Ada)) (VERB left))", "entities": []}
    (tmp_path / "test.jsonl").write_text(json.dumps(record))
    assert main(["--mode", "evaluate", "--run", str(tiny_run), "--data", str(tmp_path)]) == 1
    assert "another label scheme" in capsys.readouterr().err


def test_non_utf8_config_is_rejected(tmp_path, capsys):
    (tmp_path / "a.toml").write_text("hidden = 8", encoding="utf-16")
    assert main(["--mode", "train", "--config", str(tmp_path / "a.toml")]) == 1
    assert capsys.readouterr().err.endswith("Save it as UTF-8\n")


def test_training_prints_to_an_ascii_stream(small_corpus, tmp_path, monkeypatch):
    buffer = io.BytesIO()
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(buffer, encoding="ascii"))
    path_flags = ["--data", str(small_corpus), "--out", str(tmp_path)]
    assert main(["--mode", "train", *TINY_FLAGS, "--no-parser", *path_flags]) == 0
    assert b"Saved" in buffer.getvalue()
