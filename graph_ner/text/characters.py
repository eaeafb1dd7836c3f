"""Character offsets, and the character ranges that go inside `[...]` in a regular expression."""

Offsets = list[tuple[int, int]]
"""Half-open `(start, end)` ranges of a text, in Unicode code points."""

INVISIBLE = (
    "\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\ufe00-\ufe0f\ufeff\ufff9-\ufffb\U000e0000-\U000e01ef"
)
"""Control codes, zero-width and direction marks, and variation selectors."""

# Thai, Lao, Myanmar, Khmer, CJK punctuation, kana, CJK ideographs and full-width forms.
_COMMON_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"
)

UNSPACED_FOR_TOKENIZATION = _COMMON_UNSPACED + "\u0f00-\u0fff\U00020000-\U000323af"
"""The scripts without spaces between words, with Tibetan and the supplementary CJK ideographs.

The features of a saved `BoundaryModel` depend on this range, so it must not change.
"""

UNSPACED_FOR_LAYOUT = _COMMON_UNSPACED + "\u2e80-\u2fff\u3100-\u33ff"
"""The characters next to which a line may wrap, or markup may start, without a space.

Unlike `UNSPACED_FOR_TOKENIZATION`, it has the CJK radicals and the blocks from Bopomofo to CJK
Compatibility, and lacks Tibetan and the supplementary CJK ideographs.
"""
