"""`used_options` lists exactly the model-specific options that affect a model."""

import pytest
import torch

from graph_ner.config import Config
from graph_ner.graphs.batch import Batch
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.models.build import get_used_options
from graph_ner.models.component import MODEL_SPECIFIC_OPTIONS
from graph_ner.registry import MODELS, apply_model_defaults
from graph_ner.training.ignored_options import find_ignored_options
from tests.helpers.doc_examples import write_example_class
from tests.helpers.samples import create_random_sentence, create_untrained_model

SENTENCES = [create_random_sentence(seed) for seed in range(3)]
NON_DEFAULT_VALUES = {"directions": "up", "tree_hidden": 4, "extra_width": 1, "own_trees": 1.0}


def compute_outputs(model_name, **options):
    """Return the training loss and the tagging probabilities of a seeded, untrained model."""
    model = create_untrained_model(SENTENCES, model=model_name, **options)
    batch = Batch(prepare_examples(model, SENTENCES))
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.01  # some start at zero, which would hide their input
        losses = [model(batch).item() for _ in range(3)]  # `own_trees` is drawn for each batch
        return losses, model.eval().score(batch).probabilities.tolist()


def get_changed_option(model_name, option):
    if option == "lexicon":
        return {"lexicons": {"names": ["ada", "york"]}}
    default = getattr(apply_model_defaults(Config(model=model_name)), option)
    return {option: NON_DEFAULT_VALUES.get(option, not default)}


@pytest.mark.parametrize("name", [*MODELS, "boundary_model.py:BoundaryModel"])
def test_an_option_changes_the_output_only_if_it_is_declared(name, tmp_path):
    name = write_example_class(name, tmp_path)
    baseline = compute_outputs(name)
    effective_options = {
        option
        for option in MODEL_SPECIFIC_OPTIONS
        if compute_outputs(name, **get_changed_option(name, option)) != baseline
    }
    assert effective_options == get_used_options(name)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mean_cell.py:MeanCell", {"tree_hidden"}),
        ("tag_encoder.py:TagEncoder", set()),
        ("family_encoder.py:FamilyEncoder", set()),
        ("boundary_model.py:BoundaryModel", {"tree_hidden", "siblings"}),
    ],
)
def test_user_class_with_config_accepts_any_option_unless_it_declares(name, expected, tmp_path):
    config = Config(model=write_example_class(name, tmp_path), tree_hidden=8, siblings=False)
    assert set(find_ignored_options(config)) == expected
