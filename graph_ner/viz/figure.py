"""The figure of one sentence, rendered as SVG, PNG or PDF."""

import math
from html import escape
from pathlib import Path

from graph_ner.errors import GraphNerError
from graph_ner.prediction import Prediction
from graph_ner.utils.files import write_atomically, write_text
from graph_ner.viz.fonts import PREFERRED_FAMILIES, Fonts, suppress_warnings
from graph_ner.viz.label_boxes import sanitize_label
from graph_ner.viz.layout import compute_layout
from graph_ner.viz.sentence_view import SentenceView
from graph_ner.viz.shapes import DASH_PATTERN, Drawing, Label, Stroke

PIXELS_PER_INCH = 96
POINTS_PER_INCH = 72
PNG_DPI = 300
MAX_PNG_PIXELS, MAX_PNG_SIDE = 50_000_000, 32_000  # common viewers cannot open larger images
MAX_PDF_INCHES = 200  # the format's limit on the side of a page
MAX_REPORTED_CHARACTERS = 5


def render_tree_svg(
    prediction: Prediction, *, has_gold: bool | None = None, show_edges: bool = False
) -> str:
    """Return the figure of a sentence as an `<svg>` element.

    Args:
        prediction: The model's output for the sentence.
        has_gold: Whether the sentence is annotated. If None, whether it has a gold entity.
        show_edges: Whether to draw each branch as the graph's two directed edges.
    """
    view = SentenceView.from_prediction(prediction, has_gold)
    drawing, _ = compute_layout(view, show_edges=show_edges)
    width, height = math.ceil(drawing.width), math.ceil(drawing.height)
    families = ", ".join(f"'{name}'" for name in PREFERRED_FAMILIES)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img" class="tex2jax_ignore mathjax_ignore" '
            f'font-family="{families}, sans-serif" text-anchor="middle">',
            f"<title>{escape(sanitize_label(prediction.sentence.get_text_offsets()[0]))}</title>",
            '<rect width="100%" height="100%" fill="#fff"/>',
            *map(_format_svg_path, drawing.strokes),
            *map(_format_svg_text, drawing.labels),
            "</svg>\n",
        ]
    )


def write_figure(
    prediction: Prediction, path: Path, *, has_gold: bool | None = None, show_edges: bool = False
) -> list[str]:
    """Write the figure of a sentence to a file.

    Args:
        prediction: The model's output for the sentence.
        path: The output file. Its suffix selects the format: `.svg`, `.png` or `.pdf`.
        has_gold: Whether the sentence is annotated. If None, whether it has a gold entity.
        show_edges: Whether to draw each branch as the graph's two directed edges.

    Returns:
        The warnings to display: one if a character has no glyph in any installed font.

    Raises:
        GraphNerError: A PNG would exceed `MAX_PNG_PIXELS` or `MAX_PNG_SIDE` even at 96 dpi.
    """
    file_format = path.suffix.lower().removeprefix(".")
    if file_format == "svg":
        write_text(path, render_tree_svg(prediction, has_gold=has_gold, show_edges=show_edges))
        return []
    view = SentenceView.from_prediction(prediction, has_gold)
    drawing, fonts = compute_layout(view, show_edges=show_edges)
    _render_with_matplotlib(drawing, fonts, path, file_format)
    if not fonts.missing:
        return []
    characters = [f"{char} (U+{ord(char):04X})" for char in sorted(fonts.missing)]
    if len(characters) > MAX_REPORTED_CHARACTERS:
        characters[MAX_REPORTED_CHARACTERS:] = ["…"]
    return [
        f"No installed font has {', '.join(characters)}, so the figure shows placeholder glyphs. "
        "Install a font such as Noto, or write an .svg, which uses the viewer's fonts."
    ]


def _format_svg_path(stroke: Stroke) -> str:
    segments = [("L" if len(segment) == 1 else "Q", segment) for segment in stroke.segments]
    path_data = "".join(
        command + " ".join(f"{x:.1f} {y:.1f}" for x, y in points)
        for command, points in [("M", (stroke.start,)), *segments]
    )
    dash_array = f' stroke-dasharray="{DASH_PATTERN[0]} {DASH_PATTERN[1]}"' * stroke.dashed
    return f'<path d="{path_data}" stroke="{stroke.color}" fill="{stroke.fill}"{dash_array}/>'


def _format_svg_text(label: Label) -> str:
    style = label.style
    font_attributes = ' font-weight="bold"' * style.bold + ' font-style="italic"' * style.italic
    return (
        f'<text x="{label.x:.1f}" y="{label.y:.1f}" font-size="{style.size}" '
        f'fill="{style.color}"{font_attributes}>{escape(label.text)}</text>'
    )


def _compute_png_dpi(drawing: Drawing, path: Path) -> float:
    """Return `PNG_DPI`, reduced to fit the size limits. Below 96 dpi the text is illegible."""
    scale = min(
        math.sqrt(MAX_PNG_PIXELS / (drawing.width * drawing.height)),
        MAX_PNG_SIDE / max(drawing.width, drawing.height),
    )
    if scale < 1:
        raise GraphNerError(
            f"{path}: the figure needs {drawing.width:,.0f} by {drawing.height:,.0f} pixels, "
            f"too many for a PNG (limits: {MAX_PNG_PIXELS:,} in total, {MAX_PNG_SIDE:,} per side). "
            "Write an .svg or an .html."
        )
    return min(PNG_DPI, scale * PIXELS_PER_INCH)


def _render_with_matplotlib(drawing: Drawing, fonts: Fonts, path: Path, file_format: str) -> None:
    import matplotlib.style
    from matplotlib.collections import PathCollection
    from matplotlib.figure import Figure
    from matplotlib.path import Path as VectorPath

    def to_vector_path(stroke: Stroke) -> VectorPath:
        vertices = [stroke.start, *(point for segment in stroke.segments for point in segment)]
        code_by_length = {1: VectorPath.LINETO, 2: VectorPath.CURVE3}
        codes = [code_by_length[len(segment)] for segment in stroke.segments for _ in segment]
        return VectorPath(vertices, [VectorPath.MOVETO, *codes])

    dpi = _compute_png_dpi(drawing, path) if file_format == "png" else PNG_DPI
    inches_per_pixel = 1 / PIXELS_PER_INCH
    if file_format == "pdf":
        longest_side = max(drawing.width, drawing.height)
        inches_per_pixel = min(inches_per_pixel, MAX_PDF_INCHES / longest_side)
    points_per_pixel = inches_per_pixel * POINTS_PER_INCH
    rc_params = {
        "font.family": fonts.families,
        "text.parse_math": False,
        # Publishers reject Type 3 fonts, but Matplotlib embeds only TrueType validly as Type 42.
        "pdf.fonttype": 42 if fonts.is_truetype else 3,
    }
    with matplotlib.style.context(["default", rc_params]), suppress_warnings():
        size = drawing.width * inches_per_pixel, drawing.height * inches_per_pixel
        figure = Figure(figsize=size)
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, drawing.width), ylim=(drawing.height, 0))
        axes.set_axis_off()
        strokes = drawing.strokes
        collection = PathCollection(
            [to_vector_path(stroke) for stroke in strokes],
            edgecolors=[stroke.color for stroke in strokes],
            facecolors=[stroke.fill for stroke in strokes],
            linestyles=[(0, DASH_PATTERN) if stroke.dashed else "solid" for stroke in strokes]
            or "solid",
            linewidths=points_per_pixel,
        )
        axes.add_collection(collection, autolim=False)
        for x, y, text, style in drawing.labels:
            axes.text(
                x,
                y,
                text,
                horizontalalignment="center",
                color=style.color,
                fontsize=style.size * points_per_pixel,
                fontweight="bold" if style.bold else "normal",
                fontstyle="italic" if style.italic else "normal",
            )
        with write_atomically(path) as temporary_path:
            figure.savefig(temporary_path, format=file_format, dpi=dpi)
