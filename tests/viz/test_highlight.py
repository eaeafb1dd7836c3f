"""Inline highlighting of entities, and the colours of types."""

from xml.etree import ElementTree

import pytest

from graph_ner.spans import Span
from graph_ner.viz.highlight import highlight_html, highlight_text
from graph_ner.viz.palette import get_type_color


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([], "Ulm Minster tower"),
        ([(12, 17, "A")], "Ulm Minster [tower A]"),
        ([(0, 3, "A"), (0, 11, "B")], "[[Ulm A] Minster B] tower"),
        ([(0, 3, "A"), (3, 11, "B")], "[Ulm A][ Minster B] tower"),
        ([(0, 11, "A"), (4, 17, "B")], "[Ulm [Minster…] A][… tower B]"),
    ],
)
def test_nested_adjacent_and_crossing_spans_are_highlighted(spans, expected):
    text, spans = "Ulm Minster tower", [Span(*span) for span in spans]
    assert highlight_text(text, spans).plain == expected
    root = ElementTree.fromstring(highlight_html(text, spans))
    for label in root.iter("small"):
        label.text = ""
    assert "".join(root.itertext()) == text
    for start, end, label in spans:
        marks = root.findall(f".//mark[@title='{label}']")
        assert "".join(part for mark in marks for part in mark.itertext()) == text[start:end]


def test_markup_is_escaped_in_highlighted_text():
    text, spans = "<b>[red]\x1b", [Span(0, 3, '"><i>')]
    assert highlight_text(text, spans).plain == '[<b> "><i>][red]\ufffd'
    root = ElementTree.fromstring(highlight_html(text, spans))
    assert "".join(root.itertext()) == '<b>"><i>[red]\ufffd'


def test_eighteen_types_get_distinct_colors():
    types = ["(none)", "PER", "person", "ORG", *"abcdefghijklmno"]
    assert len({get_type_color(label, types) for label in types[1:]}) == 18
    assert get_type_color("ORG", types) == get_type_color("ORG")
