"""The results of a tagger. They render themselves in a terminal or a notebook."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from graph_ner.errors import GraphNerError
from graph_ner.prediction import Prediction
from graph_ner.spans import Span
from graph_ner.trees.brackets import to_nltk

if TYPE_CHECKING:
    import networkx
    import nltk
    from rich.text import Text


class Entity(NamedTuple):
    """An entity of a text. `text[start_char:end_char]` is its `text`, and `score` a probability."""

    start_char: int
    end_char: int
    text: str
    label: str
    score: float


class TaggedSentence(Prediction):
    """The prediction for one sentence, with entities in token indices."""

    def to_networkx(self) -> "networkx.DiGraph":
        """Return the tree with its predictions; docs/visualize.md lists the attributes."""
        from graph_ner.viz.network import to_networkx

        return to_networkx(self)

    def to_nltk(self) -> "nltk.Tree":
        """Return the tree that the model read. Raise `GraphNerError` if it reads none."""
        if self.sentence.tree is None:
            raise GraphNerError("this model reads no trees, so the sentence has none")
        return to_nltk(self.sentence.tokens, self.sentence.tree)

    def __repr__(self) -> str:
        return f"TaggedSentence(tokens={self.sentence.tokens!r}, entities={self.entities!r})"

    def _repr_svg_(self) -> str:
        from graph_ner.viz.figure import render_tree_svg

        return render_tree_svg(self)


@dataclass(frozen=True, repr=False, eq=False)
class TaggedText:
    """The result for one input.

    Attributes:
        text: The input text.
        sentences: The prediction for each of its sentences.
        starts: The character offset of each sentence in `text`.
    """

    text: str
    sentences: list[TaggedSentence]
    starts: list[int]

    @cached_property
    def entities(self) -> list[Entity]:
        """The entities in reading order, outer before inner."""
        entities = []
        for offset, tagged in zip(self.starts, self.sentences, strict=True):
            offsets = tagged.sentence.get_text_offsets()[1] if tagged.entities else []
            for start, end, label, score, _ in tagged.entities:
                start_char, end_char = offset + offsets[start][0], offset + offsets[end - 1][1]
                entities.append(
                    Entity(start_char, end_char, self.text[start_char:end_char], label, score)
                )
        return entities

    @property
    def spans(self) -> list[Span]:
        """The entities as spans of characters."""
        return [Span(entity.start_char, entity.end_char, entity.label) for entity in self.entities]

    def to_dict(self) -> dict[str, Any]:
        """Return the record that `--mode predict` writes."""
        entities = [e._asdict() | {"score": round(e.score, 4)} for e in self.entities]
        return {"text": self.text, "entities": entities}

    def to_networkx(self) -> "networkx.DiGraph":
        """Return the trees of all sentences as one graph."""
        import networkx

        graphs = [sentence.to_networkx() for sentence in self.sentences] or [networkx.DiGraph()]
        return graphs[0] if len(graphs) == 1 else networkx.disjoint_union_all(graphs)

    @property
    def _types(self) -> tuple[str, ...]:
        """So that each type has the colour that it has in the run's drawings."""
        return self.sentences[0].labels[1:] if self.sentences else ()

    def __repr__(self) -> str:
        return f"TaggedText(text={self.text!r}, entities={self.entities!r})"

    def __rich__(self) -> "Text":
        from graph_ner.viz.highlight import highlight_text

        return highlight_text(self.text, self.spans, self._types)

    def _repr_html_(self) -> str:
        from graph_ner.viz.highlight import highlight_html

        return highlight_html(self.text, self.spans, self._types)
