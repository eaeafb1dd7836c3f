"""Inline highlighting of the entities in a text, for the terminal and for HTML."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from typing import Literal

from rich.style import Style
from rich.text import Text

from graph_ner.spans import Span, sort_spans
from graph_ner.utils.terminal import sanitize_text
from graph_ner.viz.palette import get_type_color, lighten_color

# A span that crosses an earlier one is suspended where that one closes, and resumed after it.
_Event = Literal["text", "open", "close", "suspend", "resume"]


def get_type_style(label: str, types: Sequence[str] = ()) -> Style:
    """Return the terminal style of the type `label`, one of the model's `types`.

    It sets both foreground and background, so it is legible in dark and light themes.
    """
    return Style(color="#ffffff", bgcolor=get_type_color(label, types), bold=True)


def highlight_text(text: str, spans: Sequence[Span], types: Sequence[str] = ()) -> Text:
    """Return `text` with coloured brackets, as in `[[Ulm GPE] Minster FAC]`.

    Args:
        text: The raw text.
        spans: The entities, in character offsets. They may nest or cross.
        types: The model's types, which determine the colours.
    """
    result = Text()
    style_stack = [Style()]
    for event, value in _iter_events(text, spans):
        if event == "text":
            result.append(sanitize_text(value), style_stack[-1])
        elif event in ("open", "resume"):
            background = lighten_color(get_type_color(value, types), 0.25)
            style_stack.append(Style(color="#000000", bgcolor=background))
            result.append("[" if event == "open" else "[…", style_stack[-1])
        elif event == "suspend":
            result.append("…]", style_stack.pop())
        else:
            result.append(" ", style_stack.pop())
            result.append(f"{sanitize_text(value)}]", get_type_style(value, types))
    return result


def highlight_html(text: str, spans: Sequence[Span], types: Sequence[str] = ()) -> str:
    """Return an HTML fragment with inline styles. The parameters are those of `highlight_text`."""
    parts = ['<div dir="auto" style="line-height:2.2;white-space:pre-wrap">']
    for event, value in _iter_events(text, spans):
        escaped = escape(sanitize_text(value))
        if event == "text":
            parts.append(escaped)
        elif event in ("open", "resume"):
            color = get_type_color(value, types)
            parts.append(
                f'<mark title="{escaped}" style="color:#111;background:{lighten_color(color)};'
                f"border:1px solid {lighten_color(color, 0.6)};border-radius:.3em;"
                'padding:.15em .3em">'
            )
        elif event == "suspend":
            parts.append("</mark>")
        else:
            parts.append(
                f'<small style="color:{get_type_color(value, types)};font-weight:bold;'
                f'margin-inline-start:.45em;user-select:none">{escaped}</small></mark>'
            )
    # Notebooks run MathJax over HTML, which would typeset text between two `$` as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div></div>'


def _iter_events(text: str, spans: Sequence[Span]) -> Iterator[tuple[_Event, str]]:
    """Yield well-nested events, each with a substring of `text` or with a span's label."""
    spans_by_start = defaultdict(list)
    for span in sort_spans(spans):
        spans_by_start[span.start].append(span)
    stack: list[Span] = []
    previous_offset = 0
    for offset in sorted({len(text), *spans_by_start, *(span.end for span in spans)}):
        yield "text", text[previous_offset:offset]
        previous_offset = offset
        suspended = []
        while any(span.end <= offset for span in stack):
            span = stack.pop()
            if span.end <= offset:
                yield "close", span.label
            else:
                yield "suspend", span.label
                suspended.append(span)
        for span in [*reversed(suspended), *spans_by_start[offset]]:
            yield "open" if span.start == offset else "resume", span.label
            stack.append(span)
    for span in reversed(stack):  # empty spans at the end of the text
        yield "close", span.label
