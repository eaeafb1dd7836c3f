"""`--mode visualize`, on a trained run."""

import io
import json
import re
import shutil

import networkx as nx
import pytest

from graph_ner.cli import main
from tests.helpers.samples import load_sample


@pytest.fixture
def visualize(tiny_run, capsys):
    """A function that runs the mode and returns stdout, or stderr if `exit_code` is 1."""

    def run_mode(*arguments, exit_code=0):
        capsys.readouterr()
        argv = ["--mode", "visualize", "--run", str(tiny_run), *map(str, arguments)]
        assert main(argv) == exit_code
        return capsys.readouterr()[exit_code]

    return run_mode


def read_report_data(path):
    return json.loads(re.search('application/json">(.*)</script>', path.read_text("utf-8"))[1])


def test_selected_sentence_is_printed(visualize):
    output = visualize("--sentence", 3)
    sentence = load_sample("dev")[3]
    assert re.findall(r"^Sentence (\d+)", output, re.MULTILINE) == ["3"]
    for tag, word in zip(sentence.tree.tags, sentence.tokens, strict=True):
        assert f"{tag} {word}" in output


def test_redirected_output_is_utf8_in_any_locale(visualize, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    monkeypatch.setattr("sys.stdout", stream)
    visualize()
    assert "└" in stream.buffer.getvalue().decode("utf-8")


def test_report_scores_match_evaluate(visualize, tiny_run, small_corpus, tmp_path, capsys):
    visualize("--data", small_corpus, "--split", "test", "--output", tmp_path / "test.html")
    main(["--mode", "evaluate", "--run", str(tiny_run), "--data", str(small_corpus), "--json"])
    evaluation, data = json.loads(capsys.readouterr().out), read_report_data(tmp_path / "test.html")
    (run,) = data["runs"]
    assert len(data["sentences"]) == 20
    assert (run["total"]["f1"], run["causes"]) == (evaluation["f1"], evaluation["errors"])
    assert run["history"][0]["epoch"] == 1
    assert str(small_corpus.parent) not in (tmp_path / "test.html").read_text("utf-8")


def test_single_sentence_report_contains_only_that_sentence(visualize, tmp_path):
    visualize("--sentence", 2, "--output", tmp_path / "one.html")
    data = read_report_data(tmp_path / "one.html")
    assert data["firstIndex"] == 2
    assert [tuple(row[1]) for row in data["sentences"]] == [load_sample("dev")[2].tokens]


def test_text_is_rendered_without_gold(visualize, tmp_path):
    text = "Ada left Paris. She came back."
    output = visualize("--text", text)
    assert re.findall("^Sentence.*", output, re.MULTILINE) == ["Sentence 0", "Sentence 1"]
    assert "✗" not in output
    output = visualize("--text", text, "--output", tmp_path / "tree.svg", "--edges")
    assert "only sentence 0, of 0 to 1" in output
    assert ">child to parent<" in (tmp_path / "tree.svg").read_text("utf-8")
    visualize("--text", text, "--sentence", 1, "--output", tmp_path / "tree.graphml")
    assert nx.read_graphml(tmp_path / "tree.graphml").graph["text"].strip() == "She came back."


def test_compared_run_reads_the_corpus_of_the_first_run(
    visualize, tiny_run, small_corpus, tmp_path
):
    run_copy = shutil.copytree(tiny_run, tmp_path / "other" / tiny_run.name)
    metadata = json.loads((run_copy / "run.json").read_text("utf-8"))
    metadata["config"]["data"] = str(small_corpus)
    (run_copy / "run.json").write_text(json.dumps(metadata), "utf-8")
    output = visualize("--compare", run_copy)
    assert f"The runs differ in 0 of {len(load_sample('dev'))} sentences." in output
    assert f"other/{tiny_run.name}: fewer errors in 0" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--output", "tree.jpg"], "unknown file type '.jpg'"),
        (["--sentence", 100_000], "--sentence 100000: the dev split has sentences 0 to"),
        (["--sentence", -1], "--sentence -1: the dev split has sentences 0 to"),
        (["--edges"], "--edges requires --output with an .svg"),
        (["--compare", "other", "--output", "tree.png"], "--compare requires terminal output"),
        (["--compare", "nowhere"], "nowhere: no such run directory"),
        (["--text", " "], "--text is empty"),
        (["--text", "Ulm", "--split", "test"], "cannot be used with --split"),
    ],
)
def test_invalid_arguments_are_rejected(visualize, arguments, message):
    assert message in visualize(*arguments, exit_code=1)
