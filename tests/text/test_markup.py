import time

import pytest

from graph_ner.corpora.readers.annotated import AnnotatedText, split_annotated_text
from graph_ner.corpora.source import Diagnostics
from graph_ner.spans import Span
from graph_ner.text.markup import find_markup
from graph_ner.text.splitting import Splitter


@pytest.fixture(scope="module")
def splitter():
    return Splitter("en")


def get_tokens(splitter, text, **options):
    return [" ".join(sentence.tokens) for _, sentence in splitter.split(text, **options)]


@pytest.mark.parametrize(
    "name",
    [
        "[Grace Hopper](https://example.org/in/Rome.html)",
        "[Grace Hopper](https://example.org/Hopper_(admiral))",
        '[Grace Hopper](/people/7 "An admiral. In Rome")',
        "[Grace Hopper](<my file.md>)",
        "[Grace\nHopper](https://example.org)",
        "[Grace Hopper][hopper]",
        "[Grace Hopper][1]",
        "[Grace Hopper][]",
        "![Grace Hopper](hopper.png)",
        "[![Grace Hopper](hopper.png)](https://example.org)",
        "Grace Hopper <https://example.org/in>",
        "Grace Hopper <grace@example.org>",
        "*Grace Hopper*",
        "***Grace* Hopper**",
        "__Grace Hopper__",
        "_Grace Hopper_",
        "~~Grace Hopper~~",
        "`Grace Hopper`",
        "**[Grace Hopper](https://example.org/_a_)**",
        "[**Grace Hopper**](https://example.org)[3]",
        "**Grace Hopper**[3]",
        "Grace Hopper[2]",
        "Grace Hopper[2][13][a]",
        "Grace Hopper[2, 3]",
        "Grace Hopper[^note-1]",
        "Grace Hopper [citation needed]",
        "Grace Hopper[[2]](#cite-2)",
        "Grace Hopper<sup>2</sup>",
        "Grace Hopper¹²",
        "Grace Hopper†",
        "<b>Grace Hopper</b><br/>",
        '<a href="/people/7">Grace Hopper</a>',
    ],
)
def test_inline_markup_has_no_tokens_and_preserves_offsets(splitter, name):
    text = f"Last spring we met {name} in Rome."
    [(start, sentence)] = splitter.split(text)
    assert " ".join(sentence.tokens) == "Last spring we met Grace Hopper in Rome ."
    offsets = [start + left for left, _ in sentence.get_text_offsets()[1]]
    expected = [text.index("Grace"), text.index("Hopper"), len(text) - 8, len(text) - 5]
    assert offsets[4:] == [*expected, len(text) - 1]


@pytest.mark.parametrize(
    "mark", ["[2]", "[2][3]", " [2]", "[^1]", "[citation needed]", "[note 4]", "²", "[a]"]
)
def test_sentence_end_is_detected_before_a_footnote_mark(splitter, mark):
    assert get_tokens(splitter, f"We met Hopper.{mark} Rome grew.{mark}") == [
        "We met Hopper .",
        "Rome grew .",
    ]


def test_block_markup_has_no_tokens(splitter):
    text = (
        "## Grace Hopper ##\nRome\n====\n> - [x] Pisa\n> * Ulm\n\n```text\nOslo\n```\n"
        '[hopper]: https://example.org "Title"\n[^1]: Lima\n'
    )
    assert get_tokens(splitter, text) == ["Grace Hopper", "Rome", "Pisa", "Ulm", "Oslo", "Lima"]


@pytest.mark.parametrize(
    "text",
    [
        "Use a[0], x[1], items[2], grid[i][j], f(x)[1] and handlers[0](event).",
        "Set my_list[3] and weights[1] = 2.",
        "He [the king] left [sic] (as in [12]).",
        "snake_case, _private, a_b_c and __init__",
        "2*3 is 2 * 3, and 2*3*4 is 24; pass *args and **kwargs",
        "40 m², 3 km³, 10⁶, x² + (a+b)² and E = mc²",
        "#hashtag @_user_ C# -_- >_< a < b > c",
        ">5 people",
    ],
)
def test_other_brackets_and_symbols_are_not_markup(text):
    assert find_markup(text) == []


def test_table_cells_are_separate_tokens(splitter):
    assert get_tokens(splitter, "|Grace Hopper|Rome|") == ["| Grace Hopper | Rome |"]


def test_markup_in_chinese_has_no_tokens():
    text = "他在**北京**[1]见了[李明](https://example.org)。[2]她走了。"
    assert get_tokens(Splitter("zh"), text) == ["他 在 北 京 见 了 李 明 。", "她 走 了 。"]


def test_keep_markup_preserves_sentence_boundaries_and_entities(splitter):
    text = "We met [Hopper](https://example.org/in) in Rome.[2] Pisa grew."
    split_sentences = splitter.split(text, keep_markup=True)
    assert [sentence.text for _, sentence in split_sentences] == [text[:-11], "Pisa grew."]
    names = ["Hopper", "https://example.org/in", "Rome.[2]", "Pisa"]
    spans = [Span(text.index(name), text.index(name) + len(name), "X") for name in names]
    sentences = split_annotated_text(
        AnnotatedText(text, [], "d", "d:1"), split_sentences, spans, Diagnostics()
    )
    assert names == [
        "".join(sentence.tokens[start:end])
        for sentence in sentences
        for start, end, _ in sentence.entities
    ]


@pytest.mark.parametrize(
    "unit", ["[", "[a](", '[a](b "', "[1]", "[a][", " *a", "<a", ">", "# ", "`", "²", " ", "-\n"]
)
def test_repeated_delimiters_take_linear_time(unit):
    start = time.process_time()
    find_markup("[] " + unit * (30_000 // len(unit)))
    assert time.process_time() - start < 1
