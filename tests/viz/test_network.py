"""Export to NetworkX and GraphML."""

from dataclasses import replace

import networkx as nx

from graph_ner.viz.network import to_networkx, write_graphml
from tests.helpers.factories import (
    MARKUP_TOKENS,
    create_error_predictions,
    create_markup_prediction,
    create_token_prediction,
)


def test_graphml_contains_the_tree_and_every_entity(tmp_path):
    prediction = create_error_predictions()
    write_graphml(prediction, tmp_path / "tree.graphml")
    graph = nx.read_graphml(tmp_path / "tree.graphml", node_type=int)
    edges = graph.edges(data="type")
    downward = {(parent, child) for parent, child, kind in edges if kind == "parent_to_child"}
    upward = {(parent, child) for child, parent, kind in edges if kind == "child_to_parent"}
    parents = prediction.nodes.parent.tolist()
    assert downward == upward == {(parent, child) for child, parent in enumerate(parents) if child}
    by_text = {data["text"]: data for data in graph.nodes.values()}
    assert by_text["Ada Lovelace"].items() >= {"predicted": "PER", "p:PER": 0.75}.items()
    assert by_text["Ulm"].items() >= {"gold": "GPE", "predicted_outcome": "wrong type"}.items()
    assert by_text["New York"].items() >= {"kind": "span", "gold_outcome": "no node"}.items()
    assert by_text["New York Library"].items() >= {"kind": "added", "dropped": "ORG"}.items()


def test_each_type_of_a_span_gets_a_node_without_a_tree():
    graph = to_networkx(
        create_token_prediction(["New", "York"], [(0, 2, "A"), (0, 2, "B")], [(0, 2, "A")])
    )
    spans = [data for data in graph.nodes.values() if data["kind"] == "span"]
    assert [(data["gold"], data.get("predicted")) for data in spans] == [("A", "A"), ("B", None)]
    assert list(graph.successors(2)) == [0, 1]


def test_markup_is_escaped_in_graphml(tmp_path):
    prediction = create_markup_prediction()
    prediction = replace(prediction, sentence=replace(prediction.sentence, entities=()))
    write_graphml(prediction, tmp_path / "tree.graphml")
    nodes = nx.read_graphml(tmp_path / "tree.graphml").nodes.values()
    words = [data["text"] for data in nodes if data["kind"] == "word"]
    assert words == [*MARKUP_TOKENS[:-1], "\ufffd[2J"]
    assert not any("predicted_outcome" in data for data in nodes)
