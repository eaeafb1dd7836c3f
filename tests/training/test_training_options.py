"""Each training option has its effect, or is refused."""

import pytest
import torch
from torch import nn

import graph_ner
from graph_ner.cli import main
from graph_ner.config import read_config
from graph_ner.errors import GraphNerError
from graph_ner.graphs.batch import Batch
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.models.plus import BrnnPlus
from graph_ner.scoring.scores import Counts
from graph_ner.training.objectives import EntityObjective
from graph_ner.training.optimizer import Optimizer
from tests.helpers.samples import TINY_OPTIONS, create_untrained_model, load_sample


@pytest.mark.parametrize(
    ("arguments", "flag"),
    [
        ("--model brnn-plus --fine-tune", "--fine-tune"),
        ("--model brnn-plus --parser-from other", "--parser-from"),
        ("--model brnn-plus --no-sentence-mean", "--no-sentence-mean"),
        ("--model brnn-plus --trees builtin --own-trees 0.5", "--own-trees"),
        ("--model brnn --sibling-edges", "--sibling-edges"),
        ("--model gcn --tree-hidden 8", "--tree-hidden"),
        ("--model span --directions up", "--directions"),
        ("--model span --no-tags --trees balanced", "--trees"),
        ("--model joint-parser --no-tags", "--no-tags"),
        ("--model sequential --decode nested", "--decode"),
        ("--no-words --vectors glove.txt", "--vectors"),
        ("--no-parser --parser-epochs 3", "--parser-epochs"),
    ],
)
def test_an_ignored_option_is_an_error_on_the_command_line(arguments, flag, tmp_path, capsys):
    assert main(["--mode", "train", "--out", str(tmp_path / "run"), *arguments.split()]) == 1
    assert f"error: {flag} would have no effect" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_in_python_an_ignored_option_is_reported_and_changes_nothing(
    small_corpus, tmp_path, capsys
):
    options = TINY_OPTIONS | {"model": "brnn-plus", "epochs": 1, "fine_tune": True, "quiet": False}
    tagger = graph_ner.train(data=small_corpus, out=tmp_path, **options)
    assert not tagger.model.config.fine_tune
    assert "fine_tune is ignored: it needs --encoder" in capsys.readouterr().out


def test_brnn_plus_with_builtin_trees_trains_on_its_own_only(small_corpus, tmp_path, monkeypatch):
    original, flags = BrnnPlus._attach_predicted_trees, []

    def record_flags(model, batch, tokens, is_own):
        flags.extend(is_own)
        return original(model, batch, tokens, is_own)

    monkeypatch.setattr(BrnnPlus, "_attach_predicted_trees", record_flags)
    options = TINY_OPTIONS | {"model": "brnn-plus", "trees": "builtin", "batch_size": 8}
    assert graph_ner.train(data=small_corpus, out=tmp_path, **options).run.trees == "builtin"
    assert flags and all(flags)


def test_the_summary_names_the_saved_epoch_on_tied_scores(
    small_corpus, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(EntityObjective, "score", lambda *_: Counts(1, 2, 2))
    arguments = f"--data {small_corpus} --out {tmp_path} --hidden 8 --epochs 2 --vectors none"
    assert main(["--mode", "train", "--no-parser", *arguments.split()]) == 0
    assert "dev F1 50.0 in epoch 2" in capsys.readouterr().out


def test_a_model_file_in_toml_is_relative_to_that_file(tmp_path):
    (tmp_path / "cell.py").touch()
    (tmp_path / "options.toml").write_text('model = "cell.py:MyCell"')
    assert read_config(tmp_path / "options.toml")["model"] == f"{tmp_path / 'cell.py'}:MyCell"


@pytest.mark.parametrize(
    ("variables", "message"),
    [({"WORLD_SIZE": "2"}, "WORLD_SIZE is 2, but RANK"), ({"WORLD_SIZE": "two"}, "not an integer")],
)
def test_an_incomplete_launcher_environment_is_an_error(variables, message, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(GraphNerError, match=message):
        graph_ner.train(**TINY_OPTIONS)


def test_a_dense_table_gradient_gives_the_same_update_and_state():
    """NCCL needs dense gradients, so this is the difference between devices."""
    results = []
    for is_sparse in (True, False):
        model = create_untrained_model(load_sample()[:20], model="brnn").eval()
        optimizer = Optimizer(model, learning_rate=2e-3)
        (table,) = (module for module in model.modules() if isinstance(module, nn.Embedding))
        table.sparse = is_sparse
        for step in range(3):
            model(Batch(prepare_examples(model, load_sample()[step : step + 2]))).backward()
            assert optimizer.step()
        results.append((model.state_dict(), optimizer.get_state()))
    torch.testing.assert_close(*results)
    assert "words.parts.0.learned.weight/exp_avg" in results[0][1]
