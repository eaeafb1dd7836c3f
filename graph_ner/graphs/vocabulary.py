"""The words, characters, tags, phrase labels and entity types of the training data."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from graph_ner.document import group_by_document
from graph_ner.graphs.word_hashing import (
    PSEUDO_WORD_COUNT,
    generate_pseudo_words,
    hash_word,
    hash_word_counts,
)
from graph_ner.prediction import NO_ENTITY
from graph_ner.scoring.decoding import find_inner_types
from graph_ner.sentence import Sentence, count_token_frequencies
from graph_ner.spans import Span, group_types_by_extent
from graph_ner.trees.brackets import unescape_token
from graph_ner.trees.chains import collapse_unary_chains

UNKNOWN = 0
TYPE_SEPARATOR = "\t"
_QUOTES = {"``": '"', "''": '"', "`": "'"}
_TYPOGRAPHY = str.maketrans("“”„‘’", '"""\'\'')


def normalize_token(token: str) -> str:
    """Return `token` with treebank escapes and typographic quotes replaced by plain ASCII."""
    token = unescape_token(_QUOTES.get(token, token))
    return token if token.isascii() else token.translate(_TYPOGRAPHY)


def _normalize_counts(token_counts: Mapping[str, int], *, lowercase: bool = False) -> Counter[str]:
    words: Counter[str] = Counter()
    for token, count in token_counts.items():
        word = normalize_token(token)
        words[word.lower() if lowercase else word] += count
    return words


def build_index(names: Iterable[str]) -> dict[str, int]:
    """Map `names` to ids from 1. Id 0 is `UNKNOWN`, or no entity."""
    return {name: index for index, name in enumerate(names, 1)}


class Vocabulary(BaseModel):
    """The inventory that sizes a model's tables. It is stored with the model."""

    word_counts: dict[str, int]
    """Keyed by `hash_word`; by the word itself where `word_salt` is None, as in format 1."""
    word_salt: str | None = None
    pseudo_words: list[str] | None = None
    """The sample on which the character features are centred. Format 1 has none."""
    characters: list[str]
    tags: list[str]
    phrases: list[str]
    chains: list[str]
    """The parser's span labels: see `graph_ner.trees.chains`."""
    types: list[str]
    type_sets: list[tuple[str, ...]] = []
    """Each sorted set of two or more types that share a span in training. Format 1 has none."""
    inner_types: list[str] = []
    """The types that `per-type` decoding keeps inside other entities."""
    longest_entity: int
    """In tokens."""
    has_passages: bool
    """Whether any training document has more than one sentence."""
    lexicons: dict[str, list[str]]
    """The normalised entries of each lexicon, by its name."""

    @classmethod
    def build(
        cls, sentences: Sequence[Sentence], lexicons: Mapping[str, list[str]] | None = None
    ) -> "Vocabulary":
        """Collect the vocabulary of the training `sentences`, and store `lexicons` in it."""
        words = _normalize_counts(count_token_frequencies(sentences))
        trees = [sentence.tree for sentence in sentences if sentence.tree]
        entities = [entity for sentence in sentences for entity in sentence.entities]
        # Characters that occur once map to `UNKNOWN`, so that its embedding is trained too.
        characters = {name: count for name, count in Counter("".join(words)).items() if count > 1}
        span_types = {t for s in sentences for t in group_types_by_extent(s.entities).values()}
        hash_counts, salt = hash_word_counts(words)
        return cls(
            word_counts=hash_counts,
            word_salt=salt,
            pseudo_words=generate_pseudo_words(words),
            characters=sorted(characters),
            tags=sorted({tag for tree in trees for tag in tree.tags}),
            phrases=sorted({phrase.label for tree in trees for phrase in tree.phrases}),
            chains=sorted({chain.label for tree in trees for chain in collapse_unary_chains(tree)}),
            types=sorted({entity.label for entity in entities}),
            type_sets=sorted(types for types in span_types if len(types) > 1),
            inner_types=find_inner_types(sentences),
            longest_entity=max((entity.end - entity.start for entity in entities), default=1),
            has_passages=any(len(document) > 1 for document in group_by_document(sentences)),
            lexicons=dict(lexicons or {}),
        )

    def replace_words(self, token_counts: Mapping[str, int], *, lowercase: bool) -> "Vocabulary":
        """Return a copy whose word table has the tokens of `token_counts`.

        With `lowercase`, the cases of a word share one row, which `get_word_id` finds.
        """
        words = _normalize_counts(token_counts, lowercase=lowercase)
        hash_counts, salt = hash_word_counts(words, self.word_salt)
        return self.replace_fields(word_counts=hash_counts, word_salt=salt)

    def replace_fields(self, **changes: Any) -> "Vocabulary":
        """Return a copy with `changes`. Unlike `model_copy`, it drops the cached properties."""
        return type(self)(
            **{name: getattr(self, name) for name in type(self).model_fields} | changes
        )

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return build_index(self.word_counts)

    def get_word_id(self, word: str) -> int:
        """Return the table row of `word`, else that of its lower case, else `UNKNOWN`."""
        ids, salt = self._word_ids, self.word_salt
        for form in (word,) if word.islower() else (word, word.lower()):
            if word_id := ids.get(form if salt is None else hash_word(form, salt)):
                return word_id
        return UNKNOWN

    @property
    def centering_words(self) -> list[str]:
        """The strings whose mean character features are subtracted from every word's."""
        if self.pseudo_words is not None:
            return self.pseudo_words
        return list(self.word_counts)[:: len(self.word_counts) // PSEUDO_WORD_COUNT + 1]

    @cached_property
    def symbol_ids(self) -> dict[str, int]:
        """The ids of the node labels: tags and phrase labels in one index."""
        return build_index(dict.fromkeys([*self.tags, *self.phrases]))

    @cached_property
    def type_ids(self) -> dict[str, int]:
        """Indices into `labels`, by entity type."""
        return build_index(self.types)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """`NO_ENTITY`, then `types`."""
        return (NO_ENTITY, *self.types)

    @cached_property
    def classes(self) -> tuple[tuple[str, ...], ...]:
        """The types of each output class: one class for each of `labels`, then `type_sets`."""
        return ((), *((label,) for label in self.types), *self.type_sets)

    @cached_property
    def class_ids(self) -> dict[str, int]:
        """Indices into `classes`, keyed by the labels that `merge_types` returns."""
        return build_index(map(TYPE_SEPARATOR.join, self.classes[1:]))

    def get_class_id(self, label: str, class_count: int) -> int:
        """Return `class_ids[label]` if it is below `class_count`, else its first type's id or 0."""
        class_id = self.class_ids.get(label, class_count)
        if class_id < class_count:
            return class_id
        return self.type_ids.get(label.partition(TYPE_SEPARATOR)[0], 0)

    def merge_types(self, entities: tuple[Span, ...]) -> tuple[Span, ...]:
        """Replace the label of each entity whose span has one of `type_sets` by that set's label.

        Args:
            entities: The gold entities of one sentence.

        Returns:
            The entities in the same order. The labels are keys of `class_ids`, or unknown types.
        """
        if not self.type_sets:
            return entities
        types = group_types_by_extent(entities)
        merged = (
            Span(start, end, TYPE_SEPARATOR.join(types[start, end])) for start, end, _ in entities
        )
        return tuple(
            span if span.label in self.class_ids else entity
            for span, entity in zip(merged, entities, strict=True)
        )
