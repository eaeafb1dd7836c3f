"""Input size limits, set well above the sizes in real corpora."""

from graph_ner.errors import GraphNerError

MAX_SENTENCE_TOKENS = 20_000
MAX_TREE_DEPTH = 20_000
MAX_LINE_CHARACTERS = 20_000_000


def check_sentence_length(token_count: int, location: str) -> None:
    """Raise `GraphNerError`, prefixed with `location`, if `token_count > MAX_SENTENCE_TOKENS`."""
    if token_count > MAX_SENTENCE_TOKENS:
        raise GraphNerError(
            f"{location}: a sentence of {token_count:,} tokens is past the limit of "
            f"{MAX_SENTENCE_TOKENS:,}. Are the sentence breaks missing?"
        )
