"""The batched model against the paper's four equations, written as plain recursion."""

from functools import cache

import dgl
import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from benchmarks.textbook import TextbookBrnn
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.vocabulary import normalize_token
from graph_ner.inference.predictor import predict_examples
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.sentence import Sentence
from graph_ner.spans import Span
from graph_ner.trees.brackets import read_tree
from graph_ner.trees.nodes import build_tree_nodes
from graph_ner.vectors import load_vectors
from tests.helpers.samples import create_random_sentence, create_untrained_model

SENTENCES = [create_random_sentence(seed) for seed in range(7)] + [
    create_random_sentence(1, length=1)
]
LEXICONS = {"place": ["newyork", "tromsø"], "person": ["ada", "adamet"]}


def compute_character_features(cnn, word):
    word = word if len(word) <= 20 else word[:10] + word[-10:]
    ids = [
        cnn.WORD_START,
        *(cnn.character_ids.get(character, 0) for character in word),
        cnn.WORD_END,
    ]
    characters = cnn.embedding(torch.tensor(ids))
    pooled = []
    for width, filters in enumerate(cnn.filters, 1):
        padded = functional.pad(characters, (0, 0, 0, width - 1))
        windows = [filters(padded[start : start + width].flatten()) for start in range(len(ids))]
        pooled.append(torch.stack(windows).amax(0))
    x = torch.tanh(torch.cat(pooled) + cnn.bias)
    transform, gate = cnn.highway(x).chunk(2)
    gate = torch.sigmoid(gate - 2)
    return gate * transform.relu() + (1 - gate) * x


def compute_logits_recursively(model, sentence):
    nodes = build_tree_nodes(sentence.tree, binarize=model.config.binarize)
    inputs, encoder, hidden = model.inputs, model.encoder, model.config.hidden
    embedding, *cnn = model.words.parts
    words = [
        torch.cat([embedding([word])[0], *(compute_character_features(part, word) for part in cnn)])
        for word in map(normalize_token, sentence.tokens)
    ]
    zeros = torch.zeros(hidden, dtype=torch.float64)
    node_indices = range(len(nodes))
    children = [[c for c in node_indices if nodes.parent[c] == i] for i in node_indices]

    def get_siblings(i):
        siblings = [None, *(children[nodes.parent[i]] if i else [i]), None]
        return i, siblings[siblings.index(i) - 1], siblings[siblings.index(i) + 1]

    def build_features(i):
        leaf_vector = words[nodes.start[i]] * (not children[i])
        heads = [0 * leaf_vector if x is None else words[nodes.head[x]] for x in get_siblings(i)]
        tags = torch.zeros(3, inputs.symbol_count, dtype=torch.float64)
        for slot, x in enumerate(get_siblings(i)):
            if x is not None:
                tags[slot, model.vocabulary.symbol_ids[nodes.labels[x]]] = 10
        span = "".join(sentence.tokens[nodes.start[i] : nodes.end[i]]).lower()
        bits = torch.tensor([span in names for names in LEXICONS.values()])
        return torch.cat([leaf_vector, *heads, torch.stack(words).mean(0), tags.flatten(), bits])

    slots = [inputs.vectors[name].T for name in ("own", "head", "left_head", "right_head", "mean")]
    first_weights = torch.cat([*slots, inputs.tags, inputs.lexicons]).split(hidden, dim=1)

    @cache
    def compute_state(direction, layer, i):
        if direction == 0:
            received = sum((compute_state(0, layer, c) for c in children[i]), zeros)
        else:
            received = compute_state(1, layer, nodes.parent[i]) if i else zeros
        if layer == 0:
            layer_input, weight = build_features(i), first_weights[direction]
            bias = inputs.bias[0].split(hidden)[direction]
        else:
            between = encoder.between[direction][layer - 1]
            layer_input, weight, bias = (
                compute_state(direction, layer - 1, i),
                between.weight.T,
                between.bias,
            )
        weight = torch.cat([weight, encoder.cells[direction][layer].recurrent.weight.T])
        return torch.relu(torch.cat([layer_input, received]) @ weight + bias)

    def sum_directions(x):
        last = model.config.layers - 1
        return zeros if x is None else compute_state(0, last, x) + compute_state(1, last, x)

    output = torch.cat(model.readout.project.weight.chunk(3), dim=1).T
    readout_inputs = [torch.cat([sum_directions(x) for x in get_siblings(i)]) for i in node_indices]
    return torch.stack(readout_inputs) @ output + model.readout.bias


def compute_gradients(model, logits):
    probe = torch.arange(logits.numel(), dtype=logits.dtype).view(logits.shape).sin()
    gradients = torch.autograd.grad((logits * probe).sum(), list(model.parameters()))
    return [gradient.to_dense() for gradient in gradients]


@pytest.mark.parametrize("schedule", ["topo", "levels"])
@pytest.mark.parametrize(
    "options",
    [{"model": "brnn-cnn", "layers": 3}, {"model": "brnn", "layers": 1, "binarize": False}],
)
def test_outputs_and_gradients_equal_the_recursion(tmp_path, schedule, options):
    (tmp_path / "vectors.txt").write_text("ada 1 2 3\nYork -1 0.5 2\nin 0 1 0\n")
    vectors = load_vectors(str(tmp_path / "vectors.txt"))
    model = create_untrained_model(
        SENTENCES, vectors=vectors, lexicons=LEXICONS, schedule=schedule, **options
    )
    model.double().eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.02 * torch.randn_like(parameter) * (parameter == 0).all()
    expected = torch.cat([compute_logits_recursively(model, sentence) for sentence in SENTENCES])
    expected_gradients = compute_gradients(model, expected)
    assert all(gradient.any() for gradient in expected_gradients)
    examples = prepare_examples(model, SENTENCES)
    batched = model.compute_logits(Batch(examples))
    unbatched = torch.cat([model.compute_logits(Batch([example])) for example in examples])
    for logits in (batched, unbatched):
        assert_close(logits, expected, atol=1e-11, rtol=0)
        assert_close(compute_gradients(model, logits), expected_gradients, atol=1e-10, rtol=0)


def test_topo_passes_run_through_dgl(monkeypatch):
    edge_types = []
    original = dgl.prop_nodes_topo

    def spy(graph, *args, **kwargs):
        edge_types.append(graph.etypes)
        original(graph, *args, **kwargs)

    monkeypatch.setattr(dgl, "prop_nodes_topo", spy)
    model = create_untrained_model(SENTENCES, schedule="topo")
    batch = Batch(prepare_examples(model, SENTENCES))
    model(batch)
    assert edge_types == [["child_to_parent"], ["parent_to_child"]]
    assert not batch.graph.ndata


def test_batch_graph_is_the_batch_of_the_trees_graphs():
    examples = prepare_examples(create_untrained_model(SENTENCES), SENTENCES)
    expected = dgl.batch([Batch([example]).graph for example in examples])
    graph = Batch(examples).graph
    assert_close(graph.batch_num_nodes(), expected.batch_num_nodes())
    for kind in ("child_to_parent", "parent_to_child"):
        assert_close(graph.edges(etype=kind), expected.edges(etype=kind))
        assert_close(graph.batch_num_edges(kind), expected.batch_num_edges(kind))


def test_every_node_of_a_unary_chain_carries_the_label():
    tokens, tree = read_tree("(S (NP (NNP Ada)) (VP (VBD left)))")
    sentence = Sentence(tokens, (Span(0, 1, "PER"),), tree)
    model = create_untrained_model([sentence])
    batch = Batch(prepare_examples(model, [sentence, sentence]))
    gold = model.get_gold_labels(batch, batch.nodes.start, batch.nodes.end)
    assert gold.tolist() == [0, 1, 1, 0, 0] * 2


def test_word_cache_gives_the_same_scores_and_is_cleared_by_new_weights(monkeypatch):
    monkeypatch.setattr("graph_ner.models.embeddings.word_cache.MAX_WORDS", 6)
    model = create_untrained_model(SENTENCES).double().eval()
    for _ in range(2):
        for example in prepare_examples(model, SENTENCES):
            expected = model.compute_logits(Batch([example])).softmax(1)
            assert_close(
                torch.from_numpy(predict_examples(model, [example])[0].probabilities), expected
            )
        model.load_state_dict({name: 2 * value for name, value in model.state_dict().items()})


def test_benchmark_baseline_computes_the_same_logits():
    model = create_untrained_model(SENTENCES, layers=2).eval()
    textbook = TextbookBrnn(config=model.config, vocabulary=model.vocabulary, vectors=None).eval()
    textbook.words = model.words
    inputs, encoder = model.inputs, model.encoder
    first = torch.cat([*inputs.vectors.values(), inputs.tags.T], dim=1).chunk(2)
    for side, (low, high) in enumerate(textbook.stacks):
        cells, between = encoder.cells[side], encoder.between[side][0]
        low.weight.data = torch.cat([first[side], cells[0].recurrent.weight], dim=1)
        high.weight.data = torch.cat([between.weight, cells[1].recurrent.weight], dim=1)
        low.bias.data, high.bias.data = inputs.bias[0].chunk(2)[side], between.bias
    textbook.output.weight.data = torch.cat(model.readout.project.weight.chunk(3), dim=1)
    textbook.output.bias.data = model.readout.bias[0]
    batch = Batch(prepare_examples(model, SENTENCES))
    assert_close(textbook.compute_logits(batch), model.compute_logits(batch))
