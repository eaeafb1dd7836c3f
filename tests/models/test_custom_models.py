"""`--mode models`, and user-defined classes as docs/models.md shows them."""

import re
import subprocess
import sys

import pytest

import graph_ner
from graph_ner.cli import main
from graph_ner.config import VariantOptions
from graph_ner.models import user_modules
from graph_ner.registry import MODELS
from tests.helpers.doc_examples import EXAMPLES, PAGE, write_example_class

TINY_ARGUMENTS = "--hidden 8 --epochs 1 --vectors none --no-parser --no-characters --precision fp32"


def run_training(model, corpus):
    return main(
        [*f"--mode train --out run --model {model} {TINY_ARGUMENTS} --data".split(), str(corpus)]
    )


def test_listing_has_every_model_with_its_defaults(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert main(["--mode", "models"]) == 0
    rows = {line.split(" ")[0]: line for line in capsys.readouterr().out.splitlines()}
    assert all(entry.description in rows[name] for name, entry in MODELS.items())
    assert "--no-characters" in rows["brnn"] and "--layers 3" in rows["gcn"]


def test_listing_imports_no_torch():
    code = (
        "import sys, graph_ner.cli as c; sys.exit(c.main(sys.argv[1:]) or 'torch' in sys.modules)"
    )
    process = subprocess.run([sys.executable, "-c", code, "--mode", "models"], capture_output=True)
    assert process.returncode == 0, process.stderr


def test_docs_list_every_model_and_variant_option():
    rows = set(re.findall(r"(?m)^\| `(?:--no-|--)?([\w-]+)", PAGE))
    assert rows >= {*MODELS, *(name.replace("_", "-") for name in VariantOptions.model_fields)}
    assert len(EXAMPLES) == PAGE.count("```python")


@pytest.mark.parametrize("model", EXAMPLES)
def test_an_example_trains_and_reloads(model, small_corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_example_class(model, tmp_path)
    assert run_training(model, small_corpus) == 0
    network = graph_ner.load("run", model=model).model
    assert model.partition(":")[2] in {type(module).__name__ for module in network.modules()}
    assert main(["--mode", "evaluate", "--run", "run", "--model", model]) == 0


def test_loading_imports_a_user_class_only_if_model_is_passed(
    small_corpus, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    model, marker_file = "mean_cell.py:MeanCell", tmp_path / "imported"
    (tmp_path / "mean_cell.py").write_text(EXAMPLES[model] + "\nopen('imported', 'w').close()\n")
    assert run_training(model, small_corpus) == 0
    marker_file.unlink()
    monkeypatch.setattr(user_modules, "_MODULE_CACHE", {})  # as in a new process
    with pytest.raises(graph_ner.GraphNerError, match=f"--model {model}"):
        graph_ner.load("run")
    for command in ("evaluate --run run", "train --resume --out run"):
        assert main(["--mode", *command.split()]) == 1
        assert f"--model {model}" in capsys.readouterr().err
    assert not marker_file.exists()
    graph_ner.load("run", model=model)
    assert marker_file.exists()


@pytest.mark.parametrize(
    ("model", "cause"),
    [("mean_cell.py:MeanCel", "MeanCell"), ("absent.py:MeanCell", "absent.py"), ("gta", "gat")],
)
def test_unknown_model_error_names_the_cause(
    model, cause, small_corpus, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    write_example_class("mean_cell.py:MeanCell", tmp_path)
    assert run_training(model, small_corpus) == 1
    assert cause in capsys.readouterr().err.replace(model, "")
