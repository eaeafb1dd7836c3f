"""A run of each released format must open in every later release, and predict as it did.

To add a format, save tiny runs in saved_runs/vN with their `expected.jsonl`. Never remake old ones.
"""

import json
import shutil

import pytest

import graph_ner
from graph_ner.corpora.corpus import compute_fingerprint
from graph_ner.inference.evaluation import load_split
from graph_ner.runs.networks import read_vocabulary
from graph_ner.runs.run_directory import FORMAT_VERSION, Run
from graph_ner.training.initialization import create_model
from graph_ner.training.plan import create_plan, load_training_corpus
from tests.helpers.paths import SAVED_RUNS
from tests.helpers.samples import SAMPLE_DIRECTORY


@pytest.fixture
def corpus(tmp_path):
    """The training file of `interrupted-v1`, in a directory with a test split and no dev split."""
    lines = (SAMPLE_DIRECTORY / "train.jsonl").read_bytes().splitlines(True)
    directory = tmp_path / "corpus"
    directory.mkdir()
    (directory / "train.jsonl").write_bytes(b"".join(lines[:20]))
    (directory / "test.jsonl").write_bytes(b"".join(lines[20:25]))
    return directory / "train.jsonl"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_saved_run_predicts_what_it_did(version):
    directories = sorted((SAVED_RUNS / f"v{version}").iterdir())
    assert directories
    for directory in directories:
        tagger = graph_ner.load(directory, precision="fp32")
        assert tagger.run.history
        lines = (directory / "expected.jsonl").read_text(encoding="utf-8").splitlines()
        assert any(json.loads(line)["entities"] for line in lines)
        for expected in map(json.loads, lines):
            actual = tagger(expected["text"]).to_dict()["entities"]
            assert actual == [pytest.approx(entity, abs=1e-3) for entity in expected["entities"]]


def test_an_interrupted_run_of_format_1_resumes_to_the_same_losses(corpus, tmp_path):
    """It has a dev split by sentence, words in the clear, and optimiser state keyed by index."""
    run_directory = shutil.copytree(SAVED_RUNS / "interrupted-v1", tmp_path / "run")
    tagger = graph_ner.train(out=run_directory, resume=True, data=corpus, quiet=True)
    expected = json.loads((run_directory / "expected-losses.json").read_text())
    assert [row["loss"] for row in tagger.run.history] == pytest.approx(expected, rel=1e-4)
    assert graph_ner.load(run_directory).run.config.preprocessing_version == 1


def test_format_1_holds_the_same_dev_split_out_of_a_directory(corpus):
    tagger = graph_ner.load(SAVED_RUNS / "interrupted-v1")
    dev = load_split(tagger, "dev", data=str(corpus.parent)).original_sentences
    assert compute_fingerprint(dev) == tagger.run.metadata.fingerprints["dev"]


def test_format_1_keeps_its_vocabulary_when_resumed_in_the_parser_stage(corpus):
    run = Run.open(SAVED_RUNS / "interrupted-v1")
    config, expected = run.config.replace(data=str(corpus)), read_vocabulary(run.model)
    plan = create_plan(config, load_training_corpus(config))
    actual = create_model(plan, parser_vocabulary=expected).vocabulary
    assert actual.model_dump_json() == expected.model_dump_json()
