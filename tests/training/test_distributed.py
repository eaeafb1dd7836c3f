"""Two CPU processes under torchrun. This file is also the script that they run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import graph_ner
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.runs.tensors import load_tensors
from graph_ner.teaching import unlabeled
from graph_ner.teaching.run_teacher import RunTeacher
from graph_ner.training.distributed import DistributedContext, init_distributed
from graph_ner.training.trainer import Trainer
from graph_ner.utils.cache import get_cache_directory
from tests.helpers.callbacks import InterruptAfterEpoch
from tests.helpers.paths import PROJECT_ROOT
from tests.helpers.samples import TINY_OPTIONS, create_untrained_model, load_sample, write_corpus

MODELS = ("brnn-cnn", "tree-lstm", "span", "brnn-plus")
BATCHES = (slice(0, 5), slice(5, 6))  # uneven shards, and an empty shard


def test_a_machine_with_a_gpu_can_still_train_on_its_cpu(monkeypatch):
    backends, devices = [], []
    monkeypatch.setenv("WORLD_SIZE", "4")
    for name, value in {
        "RANK": "3",
        "LOCAL_RANK": "3",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": "1",
    }.items():
        monkeypatch.setenv(name, value)
    for name, value in {"is_available": True, "device_count": 2}.items():
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    monkeypatch.setattr(torch.cuda, "set_device", devices.append)
    monkeypatch.setattr(torch.distributed, "init_process_group", backends.append)
    for name in ("is_nccl_available", "get_rank", "get_world_size", "destroy_process_group"):
        monkeypatch.setattr(torch.distributed, name, lambda: 1)
    with init_distributed():
        assert (backends, devices) == (["cpu:gloo,cuda:nccl"], [1])


def compute_gradients(distributed_context):
    gradients = []
    for name in MODELS:
        sentences = load_sample()[:6]
        model = create_untrained_model(sentences, model=name, own_trees=0).double().eval()
        trainer = Trainer(model, model.config, distributed=distributed_context)
        examples = prepare_examples(model, sentences)
        for batch in BATCHES:
            model.zero_grad()
            trainer.compute_gradients(examples[batch])
            gradients.append(
                [parameter.grad.to_dense().clone() for parameter in model.parameters()]
            )
    return gradients


def run_worker(directory):
    with init_distributed() as distributed_context:
        torch.save(
            compute_gradients(distributed_context),
            directory / f"gradients-{distributed_context.rank}.pt",
        )
        if not distributed_context.is_main_process:
            replace_file = Path.replace

            def reject_write(source, target):
                assert target.is_relative_to(get_cache_directory()), "only rank 0 may write a run"
                return replace_file(source, target)

            Path.replace = reject_write
        options = TINY_OPTIONS | {
            "data": directory / "data",
            "epochs": 3,
            "batch_size": 2,
            "parser": True,
        }
        options |= {"parser_epochs": 1, "schedule": None}
        graph_ner.train(out=directory / "reference", **options)

        with pytest.raises(KeyboardInterrupt):
            graph_ner.train(
                out=directory / "interrupted", callbacks=[InterruptAfterEpoch(2)], **options
            )
        graph_ner.train(out=directory / "interrupted", resume=True, quiet=True)

        label, labeled_shards = RunTeacher.label, []
        RunTeacher.label = lambda *arguments: labeled_shards.append(None) or label(*arguments)
        unlabeled.TOKENS_PER_SHARD = 100
        teacher = {"teacher": directory / "reference", "unlabeled": directory / "text.txt"}
        graph_ner.train(
            out=directory / "student", **options | teacher | {"epochs": 1, "parser": None}
        )
        assert len(labeled_shards) == (2, 1)[distributed_context.rank]


def test_two_processes_train_as_one(tmp_path):
    write_corpus(tmp_path / "data", (11, 5, 5))
    (tmp_path / "text.txt").write_text("".join(f"Ada sold {n} maps.\n" for n in range(50)))
    subprocess.run(
        [
            *(sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"),
            *("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"),
            *("-m", __name__, str(tmp_path)),
        ],
        cwd=PROJECT_ROOT,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
        check=True,
        timeout=240,
    )
    expected = compute_gradients(DistributedContext())
    for rank in (0, 1):
        torch.testing.assert_close(torch.load(tmp_path / f"gradients-{rank}.pt"), expected)
    reference, resumed = (
        load_tensors(tmp_path / n / "model.safetensors")[0] for n in ("reference", "interrupted")
    )
    torch.testing.assert_close(resumed, reference, atol=0, rtol=0)
    assert graph_ner.load(tmp_path / "reference").run.config.schedule == "levels"
    assert graph_ner.load(tmp_path / "student").model.vocabulary.get_word_id("maps")


if __name__ == "__main__":
    run_worker(Path(sys.argv[1]))
