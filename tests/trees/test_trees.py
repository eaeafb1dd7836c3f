import nltk
import pytest

from graph_ner.errors import GraphNerError
from graph_ner.trees.brackets import from_nltk, read_tree, to_nltk, write_tree
from graph_ner.trees.chains import collapse_unary_chains, expand_unary_chains
from graph_ner.trees.heads import find_head_child
from graph_ner.trees.nodes import build_tree_nodes
from graph_ner.trees.tree import Tree
from graph_ner.trees.trivial import TRIVIAL_SHAPES, build_trivial_tree
from tests.helpers.samples import create_random_sentence

SENTENCES = [create_random_sentence(seed) for seed in range(300)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(ROOT (S (NN a) (NN b)))", "(S (NN a) (NN b))"),
        ("(TOP(S(NN a)(NN b)))", "(S (NN a) (NN b))"),
        ("( (S (NN a) (NN b)) )", "(S (NN a) (NN b))"),
        ("( (S (NN a)) (S (NN b)) )", "(ROOT (S (NN a)) (S (NN b)))"),
        (
            "(S (NP-SBJ-1 (-NONE- *T*-2)) (PP=3 (IN a)) (-LRB- -LRB-))",
            "(S (PP (IN a)) (-LRB- -LRB-))",
        ),
        ("(S (SYM \\) (NN b))", "(S (SYM \\) (NN b))"),
        ("(ROOT (UH Hi))", "(UH Hi)"),
    ],
)
def test_read_tree_removes_wrappers_traces_and_function_tags(text, expected):
    assert write_tree(*read_tree(text)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(S (NN a)", "1 unclosed"),
        ("(S (NN a)))", "unmatched closing bracket"),
        ("(S (NN a)) (S (NN b))", "text after its final closing bracket"),
        ("(S a (NN b))", "without a tag"),
        ("(S " * 20_001, "deeper than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_malformed_tree_error_states_the_cause(text, cause):
    with pytest.raises(GraphNerError, match=cause):
        read_tree(text)


def test_tokens_with_brackets_and_whitespace_round_trip():
    tokens = ("(", ":-)", "Zenta(r)", "10\u00a0000")
    tree = build_trivial_tree("balanced", ("X",) * 4)
    assert read_tree(write_tree(tokens, tree)) == ((*tokens[:3], "10_000"), tree)
    assert from_nltk(to_nltk(tokens, tree)) == (tokens, tree)


def test_trees_round_trip_and_agree_with_nltk():
    for sentence in SENTENCES:
        text = write_tree(sentence.tokens, sentence.tree)
        assert read_tree(text) == (sentence.tokens, sentence.tree)
        escaped = [token.replace("(", "-LRB-") for token in sentence.tokens]
        assert to_nltk(escaped, sentence.tree) == nltk.Tree.fromstring(text)
        assert (
            expand_unary_chains(sentence.tree.tags, collapse_unary_chains(sentence.tree))
            == sentence.tree
        )


def test_binarization_preserves_every_word_and_constituent():
    for sentence in SENTENCES:
        nodes = build_tree_nodes(sentence.tree)
        spans = list(zip(nodes.start, nodes.end, nodes.labels, strict=True))
        original = ~nodes.is_leaf & ~nodes.is_added
        assert [spans[node] for node in original.nonzero()[0]] == list(sentence.tree.phrases)
        leaves = [spans[node] for node in nodes.is_leaf.nonzero()[0]]
        assert leaves == [(index, index + 1, tag) for index, tag in enumerate(sentence.tree.tags)]
        for node in (~nodes.is_leaf).nonzero()[0]:
            children = (nodes.parent == node).nonzero()[0]
            assert len(children) <= 2
            assert nodes.head[node] in nodes.head[children]
            assert [*nodes.start[children], nodes.end[node]] == [
                nodes.start[node],
                *nodes.end[children],
            ]


def test_binarization_splits_off_the_last_child_unless_it_is_the_head():
    words, tree = read_tree("(S (RB So) (NP (PRP we)) (VP (VBD left)) (RB then) (. .))")
    nodes = build_tree_nodes(tree)
    added = [" ".join(words[start:end]) for start, end in nodes.table[nodes.is_added, :2]]
    assert added == ["So we left then", "So we left", "we left"]
    assert set(nodes.head[nodes.is_added]) == {2}


def test_head_rules_treat_nml_as_np():
    assert find_head_child("NML", ("JJ", "NN", "CC")) == 1
    assert find_head_child("NP", ("DT", "NML", "PP")) == 1


def test_deep_tree_does_not_overflow_the_stack():
    words, tree = read_tree("(S (NN a) " * 2000 + "(NN z)" + ")" * 2000)
    assert build_tree_nodes(tree).depth.max() == 2000
    assert read_tree(write_tree(words, tree)) == (words, tree)


@pytest.mark.parametrize("shape", TRIVIAL_SHAPES)
def test_trivial_trees_are_binary(shape):
    assert build_trivial_tree(shape, ("X",)) == Tree(("X",), ())
    nodes = build_tree_nodes(build_trivial_tree(shape, ("X",) * 8))
    assert (len(nodes), nodes.is_added.sum()) == (15, 0)
    assert nodes.depth.max() == {"balanced": 3, "right-branching": 7}[shape]
