import re

import pytest

from graph_ner.config import VariantOptions
from graph_ner.errors import GraphNerError
from graph_ner.experiments.design import ExperimentFile
from graph_ner.experiments.matching import MAX_HIDDEN_SIZE, MIN_HIDDEN_SIZE, find_hidden_size
from graph_ner.registry import MODELS
from tests.helpers.paths import PROJECT_ROOT


def load_design(tmp_path, text, *, quick=False, **overrides):
    path = tmp_path / "trial.toml"
    path.write_text(text)
    return ExperimentFile(path, overrides, quick=quick).build_design(is_conll_2012=False)


def load_shipped(name, *, quick=False, is_conll_2012=False, **overrides):
    return ExperimentFile(name, overrides, quick=quick).build_design(is_conll_2012=is_conll_2012)


def test_list_values_expand_into_a_grid(tmp_path):
    design = load_design(
        tmp_path,
        'seeds = [3, 4]\nbaseline = "gcn layers=2 residual=true"\n'
        "[rows.gcn]\nlayers = [1, 2]\nresidual = [true, false]\n[rows.brnn]\nseeds = [7]",
    )
    assert [
        (row.name, row.config.layers, row.config.residual, row.seeds) for row in design.rows
    ] == [
        ("gcn layers=1 residual=true", 1, True, [3, 4]),
        ("gcn layers=1 residual=false", 1, False, [3, 4]),
        ("gcn layers=2 residual=true", 2, True, [3, 4]),
        ("gcn layers=2 residual=false", 2, False, [3, 4]),
        ("brnn", 1, True, [7]),
    ]
    assert design.baseline is design.rows[2]
    assert len(design.select_rows(["gcn"])) == 4
    assert design.select_rows(["brnn", design.rows[0].name]) == {"brnn", design.rows[0].name}
    with pytest.raises(GraphNerError, match="unknown row 'gnc'"):
        design.select_rows(["gnc"])


def test_precedence_is_command_line_then_quick_then_row_then_shared(tmp_path):
    text = (
        "[options]\nepochs = 1\nhidden = 11\nlayers = 1\npatience = 1\n"
        "[rows.brnn]\nhidden = 12\nlayers = 2\npatience = 2\nseeds = [1, 2]\n"
        "[quick]\nseeds = [5]\noptions = { layers = 3, patience = 3 }"
    )
    design = load_design(tmp_path, text, quick=True, patience="4")
    row, config = design.rows[0], design.rows[0].config
    assert (config.epochs, config.hidden, config.layers, config.patience) == (1, 12, 3, 4)
    assert row.seeds == [5]
    assert design.notes[1:] == ["--patience overrides the value in row brnn."]
    assert load_design(tmp_path, text).rows[0].config.layers == 2


def test_parser_defaults_to_true_only_for_builtin_trees(tmp_path):
    corpus, builtin = load_design(tmp_path, '[rows.brnn]\ntrees = ["corpus", "builtin"]').rows
    assert (corpus.config.parser, builtin.config.parser) == (False, True)
    assert corpus.config.schedule == "levels"


def test_row_with_explicit_hidden_is_not_matched(tmp_path):
    rows = load_design(tmp_path, "match = 5000\n[rows.brnn]\n[rows.gcn]\nhidden = 8").rows
    assert [row.match for row in rows] == [5000, None]


def test_paths_may_be_relative_to_the_file(tmp_path):
    for name in ("a.txt", "cell.py"):
        (tmp_path / name).touch()
    text = '[rows.custom]\nmodel = "cell:Mine"\nvectors = ["a.txt", "none"]\nlexicon.who = "a.txt"'
    first, second = load_design(tmp_path, text).rows
    assert first.name == "custom vectors=a.txt"
    assert first.config.model == f"{tmp_path.resolve() / 'cell.py'}:Mine"
    assert first.config.vectors == first.config.lexicon["who"] == str(tmp_path.resolve() / "a.txt")
    assert second.config.vectors == "none"


def test_nested_list_is_one_value_of_train(tmp_path):
    for name in ("a.conll", "b.conll"):
        (tmp_path / name).touch()
    paths = [str(tmp_path.resolve() / name) for name in ("a.conll", "b.conll")]
    rows = load_design(tmp_path, '[rows.brnn]\ntrain = ["a.conll", ["a.conll", "b.conll"]]').rows
    assert [row.config.train_paths for row in rows] == [paths[:1], paths]


LONG_LIST = list(range(4, 60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there are no rows"),
        ("[rows.brnn", "not valid TOML"),
        ("basline = 'a'\n[rows.brnn]", "Did you mean 'baseline'"),
        ("seed = 1\n[rows.brnn]", "Did you mean 'seeds'"),
        ("epochs = 1\n[rows.brnn]", "put it under [options]"),
        ("[rows.brnn]\nhiden = 8", "[rows.brnn]: unknown option 'hiden'. Did you mean 'hidden'"),
        ("[rows.brnn]\n[quick.options]\nepoch = 1", "[quick.options]: unknown option 'epoch'"),
        ("[rows.brnn]\n[quick]\nsedes = [1]", "[quick]: unknown option 'sedes'"),
        ("[rows.gcnn]", "unknown model 'gcnn'. Did you mean 'gcn'"),
        ("[rows.brnn]\nlayers = [1, 0]", "layers = 0"),
        ("[rows.brnn]\nlayers = []", "expected one or more unique values"),
        ("[rows.brnn]\nlayers = [1, 1]", "expected one or more unique values"),
        ("[rows.brnn]\nseed = 1", "seeds = [0, 1, 2]"),
        ("seeds = [1, 1]\n[rows.brnn]", "seeds = [1, 1]: values must be unique"),
        ("seeds = 3\n[rows.brnn]", "seeds = 3: input should be a valid list"),
        ("baseline = 'brn'\n[rows.brnn]", "unknown baseline 'brn'"),
        ("baseline = 'brnn'\n[rows.brnn]\nlayers = [1, 2]", "Name one row of it: 'brnn layers=1'"),
        ("baseline = 'brnn layers=3'\n[rows.brnn]\nlayers = [1, 2]", "unknown baseline"),
        ("match = true\n[rows.brnn]", "needs a baseline"),
        ("match = 'gcn'\n[rows.brnn]", "expected true, false or a number"),
        ("[rows.brnn]\nmatch = 900\nhidden = 8", "cannot set both"),
        (
            f"seeds = {LONG_LIST}\n[rows.brnn]\nhidden = {LONG_LIST}\nlayers = {LONG_LIST}",
            "limit of 10,000",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_invalid_config_error_names_the_file(tmp_path, text, message):
    with pytest.raises(GraphNerError, match=rf"trial\.toml: .*{re.escape(message)}"):
        load_design(tmp_path, text)


def test_quick_without_quick_table_is_rejected(tmp_path):
    with pytest.raises(GraphNerError, match="has none"):
        load_design(tmp_path, "[rows.brnn]", quick=True)


@pytest.mark.parametrize("quick", [False, True])
def test_the_shipped_configs_share_their_baseline(quick):
    baselines = [load_shipped(name, quick=quick).baseline for name in ("paper", "gnn", "ablations")]
    assert len({row.config.model_dump_json() for row in baselines}) == 1
    assert {row.seeds[0] for row in baselines} == {0}


def test_the_shipped_configs_cover_the_models_and_switches():
    models = {row.config.model for name in ("paper", "gnn") for row in load_shipped(name).rows}
    assert models == set(MODELS) - {"brnn-plus"}
    changed = {
        name
        for row in load_shipped("ablations").rows
        for name, field in VariantOptions.model_fields.items()
        if getattr(row.config, name) != field.default
    }
    assert changed == {
        name
        for name, field in VariantOptions.model_fields.items()
        if not field.description.startswith(("brnn-plus", "GNNs"))
    }


def test_conll_2012_profile_overrides_rows_and_size():
    rows = {row.name: row.config for row in load_shipped("paper", is_conll_2012=True).rows}
    for trees in ("gold", "auto"):
        config = rows[f"brnn-cnn trees={trees}"]
        assert (config.trees, config.layers, config.hidden) == (trees, 3, 350)
    assert load_shipped("paper", is_conll_2012=True, trees="gold").baseline.name == "brnn-cnn"


def test_documented_example_is_valid(tmp_path):
    page = (PROJECT_ROOT / "docs" / "experiments.md").read_text(encoding="utf-8")
    design = load_design(tmp_path, re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1], quick=True)
    assert [row.name for row in design.rows] == ["brnn-cnn", "gat layers=2", "gat layers=4", "mine"]


@pytest.mark.parametrize("target", [2, 90, 1000, 1057, 31_415, 10**6, 10**12])
def test_hidden_size_search_matches_exhaustive_search(target):
    tried_sizes = []

    def count_parameters(size):
        tried_sizes.append(size)
        return 3 * size**2 + 10 * size

    hidden = find_hidden_size(count_parameters, target)
    assert len(tried_sizes) < 30
    assert max(tried_sizes) <= 2 * hidden
    sizes = range(MIN_HIDDEN_SIZE, MAX_HIDDEN_SIZE + 1)
    assert hidden == min(sizes, key=lambda size: abs(count_parameters(size) - target))
