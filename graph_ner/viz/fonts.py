"""Font fallback and text measurement, with Matplotlib's font manager."""

import logging
import re
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING

from graph_ner.viz.shapes import TextStyle

if TYPE_CHECKING:
    from matplotlib.ft2font import FT2Font

# These are metric-compatible, so an SVG that was measured with one renders correctly with any.
PREFERRED_FAMILIES = ("Arial", "Liberation Sans", "Helvetica")
BUNDLED_FAMILY = "DejaVu Sans"  # ships with Matplotlib, and is wider than the preferred families
_MISSING_GLYPH_WIDTH = 1.3  # in ems: the width of an emoji in an SVG viewer


class Fonts:
    """A fallback list of installed font families that covers the characters of `text`.

    Attributes:
        families: The family names, in order of priority.
        missing: The characters for which no installed font has a glyph.
    """

    def __init__(self, text: str) -> None:
        self.families: list[str] = []
        self.missing = {char for char in set(text) if unicodedata.category(char) != "Cf"}
        for family in _iter_candidate_families(text):
            with suppress(OSError, RuntimeError, ValueError):  # a deleted or corrupt font file
                font = _load_font(family, bold=False)
                covered = {char for char in self.missing if font.get_char_index(ord(char))}
                if covered or family == BUNDLED_FAMILY:
                    self.families.append(family)
                    self.missing -= covered
            if not self.missing and BUNDLED_FAMILY in self.families:
                break

    @property
    def is_truetype(self) -> bool:
        """Whether every family has TrueType outlines: `maxp` version 1, where CFF has 0.5."""
        tables = [_load_font(family, bold=False).get_sfnt_table("maxp") for family in self.families]
        return all(table and table["version"][0] == 1 for table in tables)

    def measure_width(self, text: str, style: TextStyle) -> float:
        """Return the width of `text` in `style`, in CSS pixels and without kerning."""
        families = tuple(self.families)
        return style.size * sum(_measure_advance(char, families, style.bold) for char in text)


@contextmanager
def suppress_warnings() -> Iterator[None]:
    """Silence Matplotlib's warnings of missing weights and glyphs; see `Fonts.missing` instead."""
    previous_level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            yield
    finally:
        logging.disable(previous_level)


def _iter_candidate_families(text: str) -> Iterator[str]:
    from matplotlib import font_manager

    manager = font_manager.fontManager
    yield from [name for name in PREFERRED_FAMILIES if name in manager.get_font_names()][:1]
    yield BUNDLED_FAMILY
    # Matplotlib caches its font list, which lacks a font installed after a missing-glyph warning.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError, NotImplementedError):
            manager.addfont(path)
    # The Last Resort font maps every character to a placeholder glyph.
    names = sorted(name for name in manager.get_font_names() if not re.match(".?Last ?Res", name))
    # Han glyphs have regional variants. Kana or Hangul in `text` identifies the region.
    region = "JP" if re.search("[ぁ-ヿ]", text) else "KR" if re.search("[가-힣]", text) else "SC"
    yield from sorted(
        names, key=lambda name: ("Sans" not in name, "Mono" in name, region not in name)
    )


def _load_font(family: str, *, bold: bool) -> "FT2Font":
    from matplotlib import font_manager

    properties = font_manager.FontProperties(family=[family], weight="bold" if bold else "normal")
    with suppress_warnings():
        return font_manager.get_font(font_manager.findfont(properties, fallback_to_default=False))


@cache
def _measure_advance(character: str, families: tuple[str, ...], bold: bool) -> float:
    """Return the advance width of `character`, in ems, in the first of `families` that has it."""
    if unicodedata.category(character) in ("Cf", "Mn"):
        return 0.0
    for family in families:
        font = _load_font(family, bold=bold)
        if font.get_char_index(ord(character)):
            font.set_size(100, 72)
            return font.load_char(ord(character)).linearHoriAdvance / 65536 / 100
    return _MISSING_GLYPH_WIDTH
