"""Label boxes: the blocks of text, with optional borders, that represent nodes and entities."""

import re
from typing import NamedTuple

from graph_ner.scoring.error_causes import CAUSES, EntityOutcome
from graph_ner.spans import ScoredSpan
from graph_ner.utils.terminal import sanitize_text
from graph_ner.viz.fonts import Fonts
from graph_ner.viz.palette import get_type_color, lighten_color
from graph_ner.viz.sentence_view import SentenceView, get_outcome_symbol
from graph_ner.viz.shapes import Drawing, Label, TextStyle

TEXT_COLOR, MUTED_COLOR, EDGE_COLOR, BACKGROUND_COLOR = "#1b2130", "#626b7d", "#8d95a5", "#ffffff"
WORD_STYLE = TextStyle(15, TEXT_COLOR)
PHRASE_STYLE = TextStyle(12, TEXT_COLOR)
TAG_STYLE = TextStyle(10.5, MUTED_COLOR)
ADDED_NODE_STYLE = TextStyle(11, MUTED_COLOR, italic=True)
CAPTION_STYLE = TextStyle(10.5, MUTED_COLOR)
CAUSE_STYLE = TextStyle(10, "#a51d1d", italic=True)

_LINE_HEIGHT = 13
_UNRENDERABLE_CHARACTERS = re.compile(r"[\t\n\u2028\u2029\ufffe\uffff]")


def sanitize_label(text: str) -> str:
    """Replace the line breaks, tabs and characters that are invalid in XML in `text`."""
    return _UNRENDERABLE_CHARACTERS.sub(" ", sanitize_text(text))


class LabelBox(NamedTuple):
    """Centred lines of text. Lengths are in CSS pixels.

    Attributes:
        lines: The text and style of each line, from the top.
        border: The border colour. If None, neither border nor fill is drawn.
        fill: The background colour.
        dashed: Whether the border is dashed.
        struck_count: The number of final lines that are struck through.
    """

    lines: list[tuple[str, TextStyle]]
    border: str | None = None
    fill: str = BACKGROUND_COLOR
    dashed: bool = False
    struck_count: int = 0

    @property
    def height(self) -> float:
        return _LINE_HEIGHT * len(self.lines) + 5

    def measure_width(self, fonts: Fonts) -> float:
        """Return the minimum width in `fonts`, including padding."""
        widths = (fonts.measure_width(sanitize_label(text), style) for text, style in self.lines)
        return max(widths) + (12 if self.border else 8)

    def draw(self, drawing: Drawing, fonts: Fonts, x: float, top: float, width: float) -> None:
        """Add the box to `drawing`, `width` wide, centred on `x`, with its upper edge at `top`."""
        if self.border:
            corners = (x - width / 2, top), (x + width / 2, top + self.height)
            drawing.add_rectangle(*corners, self.border, self.fill, self.dashed)
        for line_number, (text, style) in enumerate(self.lines, 1):
            baseline = top + _LINE_HEIGHT * line_number
            drawing.labels.append(Label(x, baseline, sanitize_label(text), style))
        for _, y, text, style in drawing.labels[len(drawing.labels) - self.struck_count :]:
            half_width = fonts.measure_width(text, style) / 2
            drawing.add_line([(x - half_width, y - 3.3), (x + half_width, y - 3.3)], style.color)


def create_node_boxes(view: SentenceView) -> list[LabelBox]:
    """Return a box for each node of `view`: its label, then its predicted and dropped types."""
    if view.nodes is None:
        return []
    boxes, types = [], view.prediction.labels
    rows = zip(view.nodes.labels, view.nodes.is_leaf, view.nodes.is_added, strict=True)
    for node, (label, is_leaf, is_added) in enumerate(rows):
        lines = [(label, TAG_STYLE if is_leaf else ADDED_NODE_STYLE if is_added else PHRASE_STYLE)]
        box = LabelBox(lines, EDGE_COLOR if is_added else None, dashed=bool(is_added))
        predicted = view.predicted_by_node.get(node, [])
        dropped = view.dropped_by_node.get(node, [])
        proposals: list[EntityOutcome | ScoredSpan] = [*predicted, *dropped]
        for index, proposal in enumerate(proposals):
            color = get_type_color(proposal.label, types)
            style = TextStyle(11, color, bold=index < len(predicted))
            lines.append((f"{proposal.label} {proposal.score:.2f}", style))
        if dropped:
            box = box._replace(border=EDGE_COLOR, struck_count=len(dropped))
        if predicted:
            color = get_type_color(predicted[0].label, types)
            box = box._replace(border=color, fill=lighten_color(color))
        boxes.append(box)
    return boxes


def create_entity_box(view: SentenceView, entity: EntityOutcome, *, as_gold: bool) -> LabelBox:
    """Return the box for an `entity` of `view`: outlined if `as_gold`, otherwise filled."""
    color = get_type_color(entity.label, view.prediction.labels)
    text = f"{get_outcome_symbol(entity)} {entity.label}".lstrip()
    if not as_gold and entity.node not in view.predicted_by_node:  # no node box shows its score
        text += f" {entity.score:.2f}"
    lines = [(text, TextStyle(11, color, bold=True))]
    if entity.outcome in CAUSES:
        lines.append(("ends inside a word" if entity.is_unaligned else entity.outcome, CAUSE_STYLE))
    return LabelBox(lines, color, BACKGROUND_COLOR if as_gold else lighten_color(color))
