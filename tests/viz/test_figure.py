"""The layout of a figure, and its SVG, PNG and PDF output."""

import shutil
import subprocess
from dataclasses import replace
from itertools import combinations, pairwise
from xml.etree import ElementTree

import pytest

from graph_ner.errors import GraphNerError
from graph_ner.viz import fonts
from graph_ner.viz.figure import render_tree_svg, write_figure
from graph_ner.viz.label_boxes import EDGE_COLOR, WORD_STYLE
from graph_ner.viz.layout import compute_layout
from graph_ner.viz.sentence_view import SentenceView
from tests.helpers.factories import (
    MARKUP_TOKENS,
    create_error_predictions,
    create_markup_prediction,
    create_prediction,
    create_token_prediction,
)


def extract_svg_texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def create_dense_prediction(length, shape):
    """Return short words with long type names, on nodes at extents depth and on crossing spans."""
    words = [("I", ",", "Tromsø", "北京大学", "of")[index % 5] for index in range(length)]
    extents = [
        (start, end)
        for start in range(length)
        for end in range(start + 1, min(start + 5, length + 1))
    ]
    gold = [(*extent, "organization") for extent in extents[::7]]
    proposed = [(*extent, "WORK_OF_ART") for extent in extents[::3]]
    return create_prediction(words, gold, proposed, "nested", shape)


@pytest.mark.parametrize("show_edges", [False, True])
@pytest.mark.parametrize(
    "prediction",
    [
        create_error_predictions(),
        create_dense_prediction(3, "balanced"),
        create_dense_prediction(25, "right-branching"),
        create_dense_prediction(80, "balanced"),
    ],
)
def test_words_share_a_baseline_and_nothing_overlaps_a_label(prediction, show_edges):
    drawing, layout_fonts = compute_layout(
        SentenceView.from_prediction(prediction), show_edges=show_edges
    )
    words = sorted(label for label in drawing.labels if label.style == WORD_STYLE)
    assert tuple(word.text for word in words) == prediction.sentence.tokens
    assert len({word.y for word in words}) == 1

    def get_bounds(x, y, text, style):
        half_width = layout_fonts.measure_width(text, style) / 2
        return x - half_width, y - 0.8 * style.size, x + half_width, y + 0.2 * style.size

    def overlaps(a, b):
        return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]

    boxes = [get_bounds(*label) for label in drawing.labels]
    assert not any(overlaps(a, b) for a, b in combinations(boxes, 2))
    for left, top, right, bottom in boxes:
        assert 0 < left < right < drawing.width
        assert 0 < top < bottom < drawing.height
    for stroke in [stroke for stroke in drawing.strokes if stroke.color == EDGE_COLOR]:
        vertices = [stroke.start, *(segment[-1] for segment in stroke.segments)]
        for (x1, y1), (x2, y2) in pairwise(vertices):
            line = min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)
            assert not any(overlaps(line, box) for box in boxes)


def test_outcomes_and_legend_have_text_labels():
    labels = set(extract_svg_texts(render_tree_svg(create_error_predictions())))
    assert {"gold", "predicted", "✓ PER", "PER 0.75", "✗ GPE", "no node", "spurious"} <= labels
    assert {"added by binarisation", "dropped in decoding"} <= labels
    assert "child to parent" not in labels
    assert {"child to parent", "parent to child"} <= set(
        extract_svg_texts(render_tree_svg(create_error_predictions(), show_edges=True))
    )


def test_errors_are_drawn_only_if_has_gold():
    prediction = create_prediction(proposed=[(0, 2, "PER")])
    assert not {"gold", "spurious", "✗ PER"} & set(extract_svg_texts(render_tree_svg(prediction)))
    assert {"gold", "spurious", "✗ PER"} <= set(
        extract_svg_texts(render_tree_svg(prediction, has_gold=True))
    )


def test_entity_without_node_shows_its_score_on_its_bar():
    extra_span = create_prediction(proposed=[(4, 6, "GPE")])
    assert {"GPE 0.75", "VP"} <= set(extract_svg_texts(render_tree_svg(extra_span)))
    unclassified_labels = extract_svg_texts(
        render_tree_svg(replace(extra_span, nodes=None, probabilities=None))
    )
    assert {"GPE 0.75", "VP"} <= set(unclassified_labels)
    assert "added by binarisation" not in unclassified_labels
    without_tree = create_token_prediction(["in", "Ulm"], predicted=[(1, 2, "GPE")])
    assert extract_svg_texts(render_tree_svg(without_tree)) == ["in", "Ulm", "GPE 0.75"]


def test_markup_is_escaped_in_svg():
    labels = set(extract_svg_texts(render_tree_svg(create_markup_prediction())))
    assert {*MARKUP_TOKENS[:-1], "\ufffd[2J", "✓ </script>", "✗ $x$"} <= labels


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext, from Poppler")
def test_pdf_text_is_extractable_and_not_type3(tmp_path):
    write_figure(create_markup_prediction(), tmp_path / "tree.pdf")
    text = subprocess.check_output(["pdftotext", tmp_path / "tree.pdf", "-"], text=True)
    assert set(MARKUP_TOKENS[:-1]) <= set(text.split())
    assert b"/Type3" not in (tmp_path / "tree.pdf").read_bytes()


def test_png_has_the_size_and_colors_of_the_layout(tmp_path):
    from matplotlib.image import imread

    assert write_figure(create_error_predictions(), tmp_path / "tree.PNG") == []
    drawing, _ = compute_layout(SentenceView.from_prediction(create_error_predictions()))
    pixels = (imread(tmp_path / "tree.PNG", format="png")[..., :3] * 255).round()
    assert pixels.shape[1] == pytest.approx(drawing.width * 300 / 96, abs=1)
    for fill in {stroke.fill for stroke in drawing.strokes} - {"none"}:
        assert (pixels == list(bytes.fromhex(fill[1:]))).all(axis=2).sum() > 1000


def test_missing_glyph_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(fonts, "_iter_candidate_families", lambda text: [fonts.BUNDLED_FAMILY])
    (warning,) = write_figure(create_token_prediction(["Tromsø", "京"]), tmp_path / "tree.png")
    assert "has 京 (U+4EAC), so" in warning


@pytest.mark.parametrize("suffix", [".svg", ".png", ".pdf"])
@pytest.mark.parametrize("words", [[], ["\n"]])
def test_empty_or_blank_sentence_is_written(tmp_path, suffix, words):
    path = tmp_path / f"tree{suffix}"
    assert write_figure(create_token_prediction(words), path) == []
    assert suffix[1:].encode() in path.read_bytes()[:8].lower()


def test_deep_tree_is_rendered_as_svg_and_rejected_as_png(tmp_path):
    prediction = create_prediction(["word"] * 2100, shape="right-branching")
    assert extract_svg_texts(render_tree_svg(prediction)).count("word") == 2100
    with pytest.raises(GraphNerError, match="too many for a PNG"):
        write_figure(prediction, tmp_path / "tree.png")
    assert not list(tmp_path.iterdir())
