"""Robustness to capitalisation: all-caps input is folded, and training sees other cases."""

from collections.abc import Sequence

import numpy as np

TITLE_CASE_PROBABILITY = 0.1


def fold_all_caps(tokens: tuple[str, ...]) -> tuple[str, ...]:
    """Return `tokens` in lower case if at least 4 in 5 of their cased words are in upper case.

    The capitals of such a sentence do not mark names, so it shares what lower case has taught.

    >>> fold_all_caps(("WE", "MET", "ADA", "."))
    ('we', 'met', 'ada', '.')
    >>> fold_all_caps(("NASA", "and", "ESA"))
    ('NASA', 'and', 'ESA')
    """
    upper_count = sum(map(str.isupper, tokens))
    if not upper_count:
        return tokens
    cased_count = sum(token.lower() != token.upper() for token in tokens)
    return tuple(map(str.lower, tokens)) if 5 * upper_count >= 4 * cased_count else tokens


def change_case(tokens: Sequence[str], generator: np.random.Generator) -> tuple[str, ...]:
    """Return `tokens` in lower case, or with `TITLE_CASE_PROBABILITY` as in a headline."""
    is_title = generator.random() < TITLE_CASE_PROBABILITY
    return fold_all_caps(tuple(map(str.capitalize if is_title else str.lower, tokens)))
