"""The entities of each sentence in a CoNLL-U file."""

from collections.abc import Mapping, Sequence

from graph_ner.corpora.readers.conllu.layers import WordRow, count_values, select_layers
from graph_ner.corpora.readers.conllu.mention_notations import (
    NUMBERED_MENTION,
    Annotation,
    is_bracket,
    parse_brackets,
    parse_numbered_mentions,
)
from graph_ner.corpora.readers.multiword import apply_multiword_tags
from graph_ner.corpora.readers.tag_notations import (
    build_tag_map,
    describe_invalid_tag,
)
from graph_ner.corpora.readers.tags import OUTSIDE, parse_tag, tags_to_spans
from graph_ner.corpora.source import Source
from graph_ner.errors import GraphNerError
from graph_ner.spans import Span


class EntityLayers:
    """Finds the layers that hold entities, and reads them sentence by sentence.

    Args:
        sentences: The rows of each sentence.
        names: The column names.
        source: The file and its options.

    Raises:
        GraphNerError: `entity_key` or `tag_column` selects nothing in the file.
    """

    def __init__(
        self, sentences: Sequence[Sequence[WordRow]], names: Sequence[str], source: Source
    ) -> None:
        self._source = source
        self._layers = select_layers(sentences, names, source)
        self._tag_maps: dict[str, Mapping[str, str]] = {}
        if not self._layers:
            source.diagnostics.add(
                "files without entity tags in MISC or a column", str(source.path)
            )

    def read_entities(
        self, sentence_index: int, word_count: int, bracket_fields: list[str] | None
    ) -> list[Span]:
        """Return the entities of one sentence.

        Args:
            sentence_index: The index of the sentence in the file.
            word_count: Its number of words.
            bracket_fields: The field names from `# global.Entity`, if any.

        Raises:
            GraphNerError: An annotation is invalid, or two layers have different entities.
        """
        sentence_entities: list[Span] = []
        layer_names = " or ".join(self._layers)
        for name, layer in self._layers.items():
            if not (annotations := layer.get(sentence_index)):
                continue
            try:
                entities = self._parse_annotations(name, annotations, word_count, bracket_fields)
            except GraphNerError as error:
                if len(self._layers) == 1:
                    raise
                raise GraphNerError(
                    f"{error}. Choose a layer with --entity-key {layer_names}"
                ) from None
            if sentence_entities and entities and set(sentence_entities) != set(entities):
                cause = "several layers hold different entities"
                raise self._source.create_error(
                    annotations[0].line, f"{cause}. Choose one with --entity-key {layer_names}"
                )
            sentence_entities = sentence_entities or entities
        return sentence_entities

    def _parse_annotations(
        self,
        name: str,
        annotations: list[Annotation],
        word_count: int,
        bracket_fields: list[str] | None,
    ) -> list[Span]:
        source = self._source
        for start, end, line, _ in annotations:
            if not 0 <= start <= end <= word_count:
                raise source.create_error(
                    line, f"the index range {start + 1}-{end} is not in the sentence"
                )
        if any(is_bracket(annotation.value) for annotation in annotations):
            return parse_brackets(annotations, bracket_fields, source)
        if any(NUMBERED_MENTION.fullmatch(annotation.value) for annotation in annotations):
            return parse_numbered_mentions(annotations, source)
        if name not in self._tag_maps:
            self._tag_maps[name] = build_tag_map(count_values(self._layers[name]), source)
        tags, multiword_tags = [OUTSIDE] * word_count, []
        for start, end, line, value in annotations:
            tag = self._tag_maps[name][value]
            if parse_tag(tag) is None:
                raise source.create_error(line, describe_invalid_tag(tag, source))
            if end - start == 1:
                tags[start] = tag
            elif start < end:
                multiword_tags.append((start, end, line, tag))
            elif tag != OUTSIDE:
                source.diagnostics.add(
                    "entity tags on empty nodes, skipped", source.format_location(line)
                )
        apply_multiword_tags(tags, multiword_tags, source)
        return tags_to_spans(tags)
