"""The layout of a sentence's figure: the tree, the words, the entity tracks and the legend.

Each word has a column, wide enough for every label box above or below it. A box stays within the
columns of its span, and the spans in one row are disjoint, so no label or edge overlaps a label.
Lengths are in CSS pixels. `Drawing.height` is the y coordinate at which the next part starts.
"""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from graph_ner.trees.nodes import MISSING, Nodes
from graph_ner.viz.fonts import Fonts
from graph_ner.viz.label_boxes import (
    ADDED_NODE_STYLE,
    CAPTION_STYLE,
    EDGE_COLOR,
    MUTED_COLOR,
    TEXT_COLOR,
    WORD_STYLE,
    LabelBox,
    create_entity_box,
    create_node_boxes,
    sanitize_label,
)
from graph_ner.viz.sentence_view import SentenceView
from graph_ner.viz.shapes import Drawing, Label, Point

MARGIN = 12
COLUMN_GAP = 6
# If the horizontal segment of a branch would be shorter, the parent's box covers its children.
MIN_HORIZONTAL_SEGMENT = 6
ARROW_PADDING = 10
UPWARD_EDGE_COLOR, DOWNWARD_EDGE_COLOR = TEXT_COLOR, "#c2570c"


class _SpanBox(NamedTuple):
    """A label box that is confined to the columns of the tokens `start` to `end`."""

    start: int
    end: int
    box: LabelBox


class _Bounds(NamedTuple):
    """The centre and the half extents of a label box."""

    x: float
    y: float
    half_width: float
    half_height: float


def compute_layout(view: SentenceView, *, show_edges: bool = False) -> tuple[Drawing, Fonts]:
    """Lay out the figure of a sentence.

    Args:
        view: The sentence.
        show_edges: Whether to draw each branch as the graph's two directed edges.

    Returns:
        The drawing, and the fonts with which its text was measured.
    """
    words = [sanitize_label(token) for token in view.prediction.sentence.tokens]
    node_boxes = create_node_boxes(view)
    extents = [] if view.nodes is None else view.nodes.table[:, :2].tolist()
    tracks = _build_tracks(view)
    span_boxes = [
        _SpanBox(start, end, box) for (start, end), box in zip(extents, node_boxes, strict=True)
    ]
    span_boxes += [bar for bars in tracks.values() for bar in bars]
    texts = [sanitize_label(text) for _, _, box in span_boxes for text, _ in box.lines]
    fonts = Fonts("".join(["a", *words, *texts]))  # "a" selects a font for the captions

    gutter = fonts.measure_width("predicted", CAPTION_STYLE) + 10 if view.has_gold else 0
    widths = _compute_column_widths(words, span_boxes, fonts) + ARROW_PADDING * show_edges
    column_offsets = list(accumulate(widths.tolist(), initial=MARGIN + gutter))
    drawing = Drawing(column_offsets[-1] + MARGIN, MARGIN)
    if view.nodes is not None:
        _draw_tree(drawing, fonts, view.nodes, node_boxes, column_offsets, show_edges)
    for word, left, right in zip(words, column_offsets, column_offsets[1:], strict=False):
        drawing.labels.append(Label((left + right) / 2, drawing.height + 18, word, WORD_STYLE))
    drawing.height += 27
    for name, bars in tracks.items():
        if view.has_gold:
            x, y = MARGIN + fonts.measure_width(name, CAPTION_STYLE) / 2, drawing.height
            drawing.add_line([(MARGIN, y), (column_offsets[-1], y)], "#dde1e8")
            drawing.labels.append(Label(x, y + 18, name, CAPTION_STYLE))
            drawing.height += 5
        _draw_track(drawing, fonts, bars, column_offsets)
    _draw_legend(drawing, fonts, view, show_edges and len(node_boxes) > 1)
    drawing.height += MARGIN - 4
    return drawing, fonts


def _build_tracks(view: SentenceView) -> dict[str, list[_SpanBox]]:
    """Return the entity bars of each track below the words, by the track's caption."""
    tracks: dict[str, list[_SpanBox]] = {"gold": [], "predicted": []}
    for entity in view.outcomes:
        for name, is_member in (("gold", entity.is_gold), ("predicted", entity.is_predicted)):
            if is_member and entity.start < entity.end:
                box = create_entity_box(view, entity, as_gold=name == "gold")
                tracks[name].append(_SpanBox(entity.start, entity.end, box))
    return {name: bars for name, bars in tracks.items() if bars or view.has_gold}


def _sort_by_length(span_boxes: Sequence[_SpanBox]) -> list[_SpanBox]:
    return sorted(span_boxes, key=lambda span: span.end - span.start)


def _compute_column_widths(
    words: Sequence[str], span_boxes: Sequence[_SpanBox], fonts: Fonts
) -> np.ndarray:
    """Return the widths, [words], increased until every box fits the columns of its span."""
    widths = np.array([fonts.measure_width(word, WORD_STYLE) + COLUMN_GAP + 4 for word in words])
    for start, end, box in _sort_by_length(span_boxes):
        overflow = box.measure_width(fonts) + COLUMN_GAP - widths[start:end].sum()
        if overflow > 0:
            widths[start:end] += overflow / (end - start)
    return widths


def _draw_tree(
    drawing: Drawing,
    fonts: Fonts,
    nodes: Nodes,
    boxes: Sequence[LabelBox],
    column_offsets: Sequence[float],
    show_edges: bool,
) -> None:
    """Draw each node in the row of its height, not its depth, so entities stay near their words."""
    parents = nodes.parent.tolist()
    rows = [0] * len(nodes)
    centers = [0.0] * len(nodes)
    child_centers: list[list[float]] = [[] for _ in parents]
    half_widths = [box.measure_width(fonts) / 2 for box in boxes]
    min_segment = MIN_HORIZONTAL_SEGMENT + ARROW_PADDING * show_edges
    for node in reversed(range(len(nodes))):
        left, right = column_offsets[nodes.start[node]], column_offsets[nodes.end[node]]
        anchors = child_centers[node] or [left, right]
        clearance = half_widths[node] + COLUMN_GAP / 2
        midpoint = (anchors[0] + anchors[-1]) / 2
        x = centers[node] = min(max(midpoint, left + clearance), right - clearance)
        max_distance = max(abs(anchor - x) for anchor in anchors)
        has_short_branches = child_centers[node] and max_distance - half_widths[node] < min_segment
        if has_short_branches and boxes[node].border:
            max_half_width = min(x - left, right - x) - COLUMN_GAP / 2
            half_widths[node] = min(max(half_widths[node], max_distance + 8), max_half_width)
        if (parent := parents[node]) != MISSING:
            child_centers[parent].append(x)
            rows[parent] = max(rows[parent], rows[node] + 1)

    row_heights = [0.0] * (rows[0] + 1)
    for row, box in zip(rows, boxes, strict=True):
        row_heights[row] = max(row_heights[row], box.height)
    row_gap = 8 + ARROW_PADDING * show_edges
    row_pitches = [row_gap + height for height in reversed(row_heights)]
    row_bottoms = list(accumulate(row_pitches, initial=drawing.height - row_gap))
    drawing.height = row_bottoms[-1]

    bounds = []
    for node, box in enumerate(boxes):
        padding = (row_heights[rows[node]] - box.height) / 2 if rows[node] else 0
        top = row_bottoms[-1 - rows[node]] - padding - box.height
        bounds.append(
            _Bounds(centers[node], top + box.height / 2, half_widths[node], box.height / 2)
        )
        if node:
            _draw_branch(drawing, bounds[parents[node]], bounds[node], show_edges)
        box.draw(drawing, fonts, centers[node], top, 2 * half_widths[node])


def _draw_branch(drawing: Drawing, parent: _Bounds, child: _Bounds, show_edges: bool) -> None:
    if show_edges:
        drawing.add_arrow(_route_branch(parent, child, 3), DOWNWARD_EDGE_COLOR, dashed=True)
        drawing.add_arrow(_route_branch(parent, child, -3)[::-1], UPWARD_EDGE_COLOR)
    else:
        drawing.add_line(_route_branch(parent, child), EDGE_COLOR)


def _route_branch(parent: _Bounds, child: _Bounds, offset: float = 0) -> list[Point]:
    """Return an elbow from the side of `parent`, or a vertical line if `child` is beneath it.

    A positive `offset` shifts the branch away from the centre of `parent`.
    """
    direction = math.copysign(1, child.x - parent.x)
    x, child_top = child.x + direction * offset, child.y - child.half_height
    if abs(child.x - parent.x) < parent.half_width + abs(offset):
        return [(x, parent.y + parent.half_height), (x, child_top)]
    y = parent.y - offset
    return [(parent.x + direction * parent.half_width, y), (x, y), (x, child_top)]


def _draw_track(
    drawing: Drawing, fonts: Fonts, bars: Sequence[_SpanBox], column_offsets: Sequence[float]
) -> None:
    """Stack `bars` from the top, each directly below the shorter bars that it overlaps."""
    column_bottoms = np.full(len(column_offsets), float(drawing.height))
    for start, end, box in _sort_by_length(bars):
        top = float(column_bottoms[start:end].max())
        column_bottoms[start:end] = top + box.height + 4
        left, right = column_offsets[start], column_offsets[end]
        box.draw(drawing, fonts, (left + right) / 2, top, right - left - COLUMN_GAP)
    drawing.height = max(float(column_bottoms.max()), drawing.height + 22) + 1


def _draw_legend(drawing: Drawing, fonts: Fonts, view: SentenceView, show_edges: bool) -> None:
    """Draw an entry for each symbol that occurs in the figure and has no text label there."""
    symbols: dict[str, LabelBox | str] = {}  # a string is the colour of an arrow
    if view.nodes is not None and view.nodes.is_added.any():
        box = LabelBox([("NP", ADDED_NODE_STYLE)], EDGE_COLOR, dashed=True)
        symbols["added by binarisation"] = box
    if view.dropped_by_node:
        box = LabelBox([("type", CAPTION_STYLE)], MUTED_COLOR, struck_count=1)
        symbols["dropped in decoding"] = box
    if show_edges:
        symbols |= {"child to parent": UPWARD_EDGE_COLOR, "parent to child": DOWNWARD_EDGE_COLOR}
    x, top, symbol_width = float(MARGIN), drawing.height + 8, 30
    for caption, symbol in symbols.items():
        width = symbol_width + 6 + fonts.measure_width(caption, CAPTION_STYLE)
        if x > MARGIN and x + width + MARGIN > drawing.width:
            x, top = MARGIN, top + 22
        if isinstance(symbol, LabelBox):
            symbol.draw(drawing, fonts, x + symbol_width / 2, top, symbol_width)
        else:
            points = [(x, top + 9), (x + symbol_width, top + 9)]
            drawing.add_arrow(points, symbol, dashed=symbol == DOWNWARD_EDGE_COLOR)
        caption_x = x + (symbol_width + 6 + width) / 2
        drawing.labels.append(Label(caption_x, top + 13, caption, CAPTION_STYLE))
        drawing.width = max(drawing.width, x + width + MARGIN)
        drawing.height = top + 22
        x += width + 18
