"""The trainer's extension points: callbacks, the objective and initial weights."""

import gc

import pytest
import torch

import graph_ner
from graph_ner.config import TrainingOptions
from graph_ner.errors import GraphNerError
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.training.callbacks import Callback
from graph_ner.training.objectives import EntityObjective
from graph_ner.training.optimizer import compute_rate_factor
from graph_ner.training.trainer import Trainer
from tests.helpers.samples import TINY_OPTIONS, create_untrained_model, load_sample

OPTIONS = TrainingOptions(epochs=2, batch_size=4)


@pytest.fixture
def model():
    return create_untrained_model(load_sample()[:8], model="brnn")


def fit_model(model, **keywords):
    examples = prepare_examples(model, load_sample()[:8])
    trainer = Trainer(model, OPTIONS, **keywords)
    trainer.fit(examples, examples)
    return trainer


def copy_weights(model):
    return {name: tensor.clone() for name, tensor in model.state_dict().items()}


def test_hooks_are_called_in_order(model):
    events = []

    class Recorder(Callback):
        def on_train_start(self, trainer):
            events.append("start")

        def on_step_end(self, trainer):
            events.append(trainer.step)

        def on_epoch_end(self, trainer):
            events.append(f"epoch {trainer.history[-1]['epoch']}")

        def on_train_end(self, trainer):
            events.append("end")

    fit_model(model, callbacks=[Recorder()])
    assert events == ["start", 1, 2, "epoch 1", 3, 4, "epoch 2", "end"]


def test_a_callback_can_stop_a_run_which_then_counts_as_finished(small_corpus, tmp_path):
    class StopAtOnce(Callback):
        def on_epoch_end(self, trainer):
            trainer.should_stop = True

    tagger = graph_ner.train(
        data=small_corpus, out=tmp_path, callbacks=iter([StopAtOnce()]), **TINY_OPTIONS
    )
    assert (len(tagger.run.history), tagger.run.metadata.finished) == (1, True)


def test_callback_class_is_rejected():
    with pytest.raises(GraphNerError, match=r"callbacks\[0\].*expected a Callback instance"):
        graph_ner.train(callbacks=[Callback])


def test_callback_outside_a_list_is_rejected():
    with pytest.raises(GraphNerError, match="expected a list of Callback instances"):
        graph_ner.train(callbacks=Callback())


def test_the_objective_supplies_the_loss(model):
    class ConstantLoss(EntityObjective):
        def compute_loss(self, network, batch):
            return 0 * network(batch) + 3 * batch.token_count

    assert [row["loss"] for row in fit_model(model, objective=ConstantLoss()).history] == [3, 3]


def test_initial_weights_replace_only_the_named_parameters(model):
    expected = copy_weights(model)
    expected["readout.bias"] += 1
    Trainer(model, OPTIONS, initial_weights={"readout.bias": expected["readout.bias"]})
    torch.testing.assert_close(model.state_dict(), expected)
    with pytest.raises(GraphNerError, match="the model has no absent"):
        Trainer(model, OPTIONS, initial_weights={"absent": torch.zeros(1)})


def test_the_learning_rate_warms_up_and_decays_linearly():
    factors = [compute_rate_factor(step, 100) for step in (0, 4, 5, 81, 99)]
    assert factors == pytest.approx([0.2, 1, 1, 0.2, 1 / 95])


def test_library_calls_leave_the_threads_and_the_collector_unchanged(small_corpus, tmp_path):
    previous_count, observed = torch.get_num_threads(), set()
    options = TINY_OPTIONS | {"epochs": 1, "threads": previous_count + 1, "parser": True}
    tagger = graph_ner.train(data=small_corpus, out=tmp_path, **options)
    assert torch.get_num_threads() == previous_count
    tagger.model.readout.register_forward_hook(
        lambda *_: observed.add((torch.get_num_threads(), gc.isenabled()))
    )
    tagger("Ada left London.")
    assert observed == {(previous_count + 1, True)}
    assert torch.get_num_threads() == previous_count
