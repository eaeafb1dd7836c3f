"""`--device cuda`. Skipped on a machine without a GPU."""

import pytest
import torch

import graph_ner
from graph_ner.errors import GraphNerError
from graph_ner.registry import MODELS
from tests.helpers.callbacks import InterruptAfterEpoch
from tests.helpers.samples import TINY_OPTIONS, load_sample
from tests.helpers.teachers import STUDENT_OPTIONS, write_sample_text

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

GNNS = ["gcn", "gat", "sage", "gin", "rgcn", "ggnn"]


@pytest.mark.parametrize("model", [name for name in MODELS if name not in GNNS])
def test_a_model_trained_on_cuda_predicts_alike_on_the_cpu(model, tmp_path):
    options = TINY_OPTIONS | {"model": model, "hidden": 48, "epochs": 5, "learning_rate": 8e-3}
    tagger = graph_ner.train(out=tmp_path, device="cuda", **options)
    assert tagger.model.device.type == "cuda"
    actual, expected = (
        {
            (index, *e.span)
            for index, p in enumerate(item.predict(load_sample("dev")))
            for e in p.entities
        }
        for item in (tagger, graph_ner.load(tmp_path, precision="fp32"))
    )
    assert tagger.run.history[-1]["loss"] < tagger.run.history[0]["loss"]
    assert len(actual ^ expected) <= 2  # cuDNN's LSTM rounds differently


@pytest.mark.parametrize(("first", "second"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_run_resumes_on_another_device(first, second, small_corpus, tmp_path):
    options = TINY_OPTIONS | {"data": small_corpus, "epochs": 3, "dropout": 0, "word_dropout": 0}
    expected = graph_ner.train(out=tmp_path / "reference", device=first, **options)
    with pytest.raises(KeyboardInterrupt):
        graph_ner.train(
            out=tmp_path / "run", device=first, callbacks=[InterruptAfterEpoch(1)], **options
        )
    actual = graph_ner.train(out=tmp_path / "run", resume=True, device=second, quiet=True)
    actual_losses, expected_losses = (
        [r["loss"] for r in t.run.history] for t in (actual, expected)
    )
    assert actual_losses == pytest.approx(expected_losses, rel=1e-3)


def test_a_gnn_names_the_missing_cuda_build_of_dgl(tmp_path):
    try:
        tagger = graph_ner.train(out=tmp_path, model="gcn", device="cuda", **TINY_OPTIONS)
    except GraphNerError as error:
        assert "CUDA build of DGL" in str(error)
    else:
        assert tagger.model.device.type == "cuda"


def test_a_teacher_labels_and_a_warm_start_trains_on_cuda(small_corpus, tmp_path):
    options = STUDENT_OPTIONS | {"data": small_corpus, "device": "cuda"}
    graph_ner.train(out=tmp_path / "teacher", model="brnn-plus", **options)
    options |= {"teacher": tmp_path / "teacher", "init_from": tmp_path / "teacher"}
    text = write_sample_text(tmp_path / "text.txt")
    history = graph_ner.train(out=tmp_path / "student", unlabeled=text, **options).run.history
    assert history[-1]["loss"] < history[0]["loss"]
