"""The drawing primitives of a figure. Units are CSS pixels, and y increases downwards."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

Point = tuple[float, float]
# One point: a straight line to it. Two: the control point and the end of a quadratic Bézier curve.
Segment = tuple[Point, ...]

DASH_PATTERN = (3.0, 2.5)  # dash length, gap length


class TextStyle(NamedTuple):
    """A font `size` in pixels, a `color` as `#rrggbb`, and the `bold` and `italic` flags."""

    size: float
    color: str
    bold: bool = False
    italic: bool = False


class Label(NamedTuple):
    """A `text` in a `style`, centred on `x`, with its baseline at `y`."""

    x: float
    y: float
    text: str
    style: TextStyle


class Stroke(NamedTuple):
    """A path from `start` through `segments`, with a line `color` and a `fill` colour."""

    start: Point
    segments: Sequence[Segment]
    color: str
    fill: str = "none"
    dashed: bool = False


@dataclass
class Drawing:
    """A display list, independent of the output format. `labels` are rendered over `strokes`."""

    width: float = 0
    height: float = 0
    strokes: list[Stroke] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def add_line(
        self,
        points: Sequence[Point],
        color: str,
        *,
        fill: str = "none",
        dashed: bool = False,
        radius: float = 6,
    ) -> None:
        """Add a polyline with rounded corners.

        Args:
            points: The vertices, in order.
            color: The line colour.
            fill: The colour of the enclosed area.
            dashed: Whether to use `DASH_PATTERN`.
            radius: The corner radius. It is reduced where an adjacent segment is shorter.
        """
        segments: list[Segment] = []
        for previous, corner, following in zip(points, points[1:], points[2:], strict=False):
            distance = min(radius, math.dist(previous, corner), math.dist(corner, following))
            segments.append((_move_toward(corner, previous, distance),))
            segments.append((corner, _move_toward(corner, following, distance)))
        self.strokes.append(Stroke(points[0], [*segments, (points[-1],)], color, fill, dashed))

    def add_rectangle(
        self, top_left: Point, bottom_right: Point, color: str, fill: str, dashed: bool = False
    ) -> None:
        """Add a rounded rectangle from `top_left` to `bottom_right`, styled as in `add_line`."""
        (left, top), (right, bottom) = top_left, bottom_right
        top_center = ((left + right) / 2, top)
        outline = [top_center, (right, top), bottom_right, (left, bottom), top_left, top_center]
        self.add_line(outline, color, fill=fill, dashed=dashed, radius=4)

    def add_arrow(self, points: Sequence[Point], color: str, *, dashed: bool = False) -> None:
        """Add a polyline as `add_line` does, with an arrowhead at the last of `points`."""
        self.add_line(points, color, dashed=dashed)
        tip = points[-1]
        x, y = _move_toward(tip, points[-2], 5)
        dx, dy = (tip[1] - y) * 0.42, (x - tip[0]) * 0.42
        arrowhead = [((x + dx, y + dy),), ((x - dx, y - dy),), (tip,)]
        self.strokes.append(Stroke(tip, arrowhead, color, color))


def _move_toward(start: Point, target: Point, distance: float) -> Point:
    fraction = distance / (math.dist(start, target) or 1)
    return (
        start[0] + (target[0] - start[0]) * fraction,
        start[1] + (target[1] - start[1]) * fraction,
    )
