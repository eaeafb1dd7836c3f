"""The edge builders."""

import pytest

from graph_ner.errors import GraphNerError
from graph_ner.graphs import edges
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.forest import DOWN, UP
from graph_ner.inference.preprocessing import prepare_examples
from tests.helpers.overfitting import create_sentence
from tests.helpers.samples import create_untrained_model

# In pre-order: 0 S, 1 Ada, 2 VP, 3 met, 4 Bo; 5 Ulm
SENTENCES = [create_sentence("(S (NNP Ada) (VP (VBD met) (NNP Bo)))"), create_sentence("(NNP Ulm)")]
EXPECTED_EDGES = {
    UP: [[1, 2, 3, 4], [0, 0, 2, 2]],
    DOWN: [[0, 0, 2, 2], [1, 2, 3, 4]],
    edges.RIGHT_SIBLING: [[1, 3], [2, 4]],
    edges.LEFT_SIBLING: [[2, 4], [1, 3]],
    edges.NEXT_WORD: [[1, 3], [3, 4]],
    edges.PREVIOUS_WORD: [[3, 4], [1, 3]],
    edges.SELF_LOOP: [list(range(6))] * 2,
}


@pytest.mark.parametrize("kind", edges.EDGE_BUILDERS)
def test_builder_returns_senders_and_receivers(kind):
    batch = Batch(prepare_examples(create_untrained_model(SENTENCES), SENTENCES))
    assert edges.build_edges(batch, kind).tolist() == EXPECTED_EDGES[kind]


def test_unknown_edge_kind_is_an_error_that_lists_the_valid_kinds():
    model = create_untrained_model(SENTENCES, model="gcn")
    model.encoder.edge_kinds.append("to_head")
    with pytest.raises(GraphNerError, match="'to_head'") as raised:
        model(Batch(prepare_examples(model, SENTENCES)))
    assert all(kind in str(raised.value) for kind in edges.EDGE_BUILDERS)
