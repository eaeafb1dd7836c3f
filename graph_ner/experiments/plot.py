"""An experiment's plot: each row's F1, its difference from the baseline, and its throughput."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graph_ner.experiments.summary import Summary
from graph_ner.utils.files import write_atomically
from graph_ner.utils.terminal import sanitize_text
from graph_ner.viz.fonts import Fonts, suppress_warnings
from graph_ner.viz.palette import lighten_color

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ROW_COLOR, BASELINE_COLOR, ZERO_LINE_COLOR = "#1d5fc2", "#b4500a", "#8a8f98"
DPI, INCHES_PER_ROW, MAX_HEIGHT_INCHES = 150, 0.32, 200
MAX_NAME_LENGTH = 60


def write_plot(summary: Summary, path: Path) -> list[str]:
    """Write the plot of `summary` to the PNG file `path`. Return a note if glyphs are missing."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    names = [_truncate_name(sanitize_text(row.name)) for row in summary.rows]
    title = textwrap.fill(sanitize_text(summary.title), 100)
    fonts = Fonts("".join(names) + title.replace("\n", ""))
    has_differences = any(row.difference for row in summary.rows)
    panels = [_draw_scores, *[_draw_differences] * has_differences, _draw_throughput]
    width = 3.3 * len(panels) + 0.08 * max(map(len, names))
    height = min(1.3 + INCHES_PER_ROW * len(names), MAX_HEIGHT_INCHES)
    style: dict[Any, Any] = {
        "font.family": fonts.families,
        "text.parse_math": False,
        "text.usetex": False,
    }
    with suppress_warnings(), rc_context(style):
        figure = Figure(figsize=(width, height), layout="constrained")
        figure.suptitle(title, fontsize=11)
        for draw_panel, axes in zip(
            panels, figure.subplots(1, len(panels), sharey=True), strict=True
        ):
            draw_panel(axes, summary)
            axes.set_yticks(range(len(names)), names)
            axes.set_ylim(len(names) - 0.5, -0.5)
            axes.tick_params(left=False)
            axes.grid(axis="y", color="#eceef1")
            axes.set_axisbelow(True)
            axes.spines[["top", "right", "left"]].set_visible(False)
        with write_atomically(path) as temporary_path:
            figure.savefig(temporary_path, format="png", dpi=DPI)
    if not fonts.missing:
        return []
    return [f"No installed font has {''.join(sorted(fonts.missing))}, so the plot shows boxes."]


def _truncate_name(name: str) -> str:
    half = MAX_NAME_LENGTH // 2
    return name if len(name) <= MAX_NAME_LENGTH else f"{name[:half]}…{name[-half:]}"


def _draw_scores(axes: "Axes", summary: Summary) -> None:
    for index, row in enumerate(summary.rows):
        color = BASELINE_COLOR if row is summary.baseline else ROW_COLOR
        values, mean = row.get_values("f1"), row.compute_stats("f1").mean
        axes.plot(values, [index] * len(values), "|", color=color)
        axes.plot(mean, index, "o", color=color)
        axes.annotate(
            f"{mean:.1f}", (max(values), index), (7, 0), textcoords="offset points", va="center"
        )
    low, high = axes.get_xlim()
    axes.set_xlim(low, high + 0.15 * (high - low))
    has_multiple_seeds = any(len(row.results) > 1 for row in summary.rows)
    axes.set_xlabel(
        "F1: the mean, and a tick for each seed" if has_multiple_seeds else "F1 (one seed)"
    )


def _draw_differences(axes: "Axes", summary: Summary) -> None:
    axes.axvline(0, color=ZERO_LINE_COLOR, linewidth=0.8)
    for index, row in enumerate(summary.rows):
        if row.difference:
            axes.plot([row.difference.low, row.difference.high], [index, index], color=ROW_COLOR)
            axes.plot(row.difference.value, index, "o", color=ROW_COLOR)
        elif row is summary.baseline:
            axes.plot(0, index, "o", color=BASELINE_COLOR)
    axes.set_xlabel("F1 minus the baseline's, 95% interval")


def _draw_throughput(axes: "Axes", summary: Summary) -> None:
    throughputs = [row.compute_stats("tokens_per_second").mean / 1000 for row in summary.rows]
    colors = [
        lighten_color(BASELINE_COLOR if row is summary.baseline else ROW_COLOR, 0.6)
        for row in summary.rows
    ]
    axes.barh(range(len(throughputs)), throughputs, height=0.55, color=colors)
    axes.set_xlabel("Tagging, 1,000 tokens per second")
