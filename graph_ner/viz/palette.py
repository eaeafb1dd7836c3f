"""The colour of each entity type, identical in every output format."""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import cycle

from graph_ner.prediction import NO_ENTITY

PURPLE, BLUE, GREEN, TEAL, ORANGE = "#8a35c4", "#1d5fc2", "#13763a", "#0b7285", "#b4500a"
# Each is dark enough to be legible as text on its tint. Red, which also marks errors, is last.
# fmt: off
COLORS = (
    BLUE, TEAL, ORANGE, GREEN, PURPLE, "#7d6608", "#b8236b", "#4b5b73", "#55730d",
    "#84502f", "#6b5b95", "#0a6e5c", "#4a45c9", "#8f4a5a", "#20668f", "#5f6b3a",
    "#9c2fa0", "#b3302a",
)
# The most frequent types get the most distinct colours, and have them in every corpus.
PRESET_COLORS = {
    "per": PURPLE, "person": PURPLE, "org": BLUE, "organization": BLUE, "gpe": GREEN,
    "place": GREEN, "loc": TEAL, "location": TEAL, "date": ORANGE,
}
# fmt: on
_UNRESERVED_COLORS = COLORS[len(set(PRESET_COLORS.values())) :]


def get_type_color(label: str, types: Sequence[str] = ()) -> str:
    """Return the colour of an entity type as `#rrggbb`.

    Args:
        label: The entity type. If it is not in `types`, its colour depends on its name alone.
        types: The model's types. Up to `len(COLORS)` of them get distinct colours.
    """
    hashed_color = _UNRESERVED_COLORS[zlib.crc32(ascii(label).encode()) % len(_UNRESERVED_COLORS)]
    return _assign_colors(tuple(types)).get(label, PRESET_COLORS.get(label.lower(), hashed_color))


@lru_cache(maxsize=16)
def _assign_colors(types: tuple[str, ...]) -> dict[str, str]:
    type_by_color = {
        PRESET_COLORS[name.lower()]: name for name in types if name.lower() in PRESET_COLORS
    }
    unused_colors = cycle([color for color in COLORS if color not in type_by_color])
    unassigned = [name for name in types if name not in (NO_ENTITY, *type_by_color.values())]
    presets = {name: color for color, name in type_by_color.items()}
    return presets | dict(zip(unassigned, unused_colors, strict=False))


def lighten_color(color: str, opacity: float = 0.16) -> str:
    """Blend `color` (`#rrggbb`) over white with an `opacity` from 0 to 1.

    >>> lighten_color("#000000", 0.2)
    '#cccccc'
    """
    channels = (round(255 - (255 - value) * opacity) for value in bytes.fromhex(color[1:]))
    return f"#{bytes(channels).hex()}"
