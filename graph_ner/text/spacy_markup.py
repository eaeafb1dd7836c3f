"""Splits the tokens of a spaCy `Doc` that join a word and markup, such as `Ada](https://…`."""

from itertools import pairwise
from typing import Any

import numpy as np
from spacy.tokens import Doc, Token

from graph_ner.text.splitting import Splitter


def split_markup_tokens(doc: Doc, prose: str, splitter: Splitter) -> None:
    """Split tokens in place, so that an entity can end where its word ends.

    Sentence boundaries, the parse, entities and span groups keep their character offsets.

    Args:
        doc: The document to modify.
        prose: `doc.text` with spaces for its markup.
        splitter: Tokenises the rest of such a token, as in `Ada.[2`.
    """
    splits = [
        (token, parts) for token in doc if len(parts := _find_parts(token, prose, splitter)) > 1
    ]
    if not splits:
        return
    old_starts = [token.idx for token in doc]
    sentence_starts = doc.to_array("SENT_START")
    with doc.retokenize() as retokenizer:
        for token, parts in splits:
            word_index = int(prose[token.idx].isspace())  # after any leading markup
            heads: list[Any] = [(token, word_index)] * len(parts)
            dependencies = ["punct" if token.dep_ else ""] * len(parts)
            dependencies[word_index] = token.dep_
            if token.head != token:
                heads[word_index] = token.head
            attributes: dict[Any, Any] = {"DEP": dependencies}
            for name, value in (("TAG", token.tag_), ("POS", token.pos_)):
                attributes[name] = [value] * len(parts)
            retokenizer.split(token, parts, heads, attributes)
    new_indices = np.searchsorted([token.idx for token in doc], [*old_starts, len(prose)])
    if not doc.has_annotation("DEP"):  # `split` has reset the sentence boundaries
        values: Any = np.full(len(doc), -1 if sentence_starts.all() else 0).astype(np.uint64)
        values[new_indices[:-1]] = sentence_starts
        doc.from_array(["SENT_START"], values)
    for group in doc.spans.values():  # `split` does not update their token indices
        for index, span in enumerate(list(group)):
            span.start, span.end = new_indices[span.start], new_indices[span.end]
            group[index] = span


def _find_parts(token: Token, prose: str, splitter: Splitter) -> list[str]:
    """Return the words and the runs of markup of `token`. A blocked token is not split."""
    text, unmasked = token.text, prose[token.idx : token.idx + len(token)]
    if unmasked == text or (token.ent_iob_ == "B" and not token.ent_type):
        return [text]
    boundaries = {
        start + offset
        for start, sentence in splitter.split(unmasked)
        for offsets in sentence.get_text_offsets()[1]
        for offset in offsets
    }
    return [text[start:end] for start, end in pairwise(sorted({0, *boundaries, len(text)}))]
