"""A spaCy pipeline as a teacher."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from graph_ner.corpora.spacy_models import SpacyModel
from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence, TeacherSentence
from graph_ner.spans import Span
from graph_ner.teaching.teacher import Teacher, attach_labels
from graph_ner.teaching.unlabeled import Shard

RECOGNIZER_FACTORIES = {"ner", "beam_ner", "entity_ruler"}
UNUSED_FACTORIES = {"parser", "senter", "lemmatizer", "textcat", "textcat_multilabel"}


class SpacyTeacher(SpacyModel, Teacher):
    """Labels with `Doc.ents`. The arguments are those of `SpacyModel`."""

    flag = "--teacher"

    def __init__(self, model: str, lang: str) -> None:
        super().__init__(model, lang)
        nlp: Any = self.get_pipeline()
        self.types = sorted(
            {
                label
                for name, component in nlp.pipeline
                if nlp.get_pipe_meta(name).factory in RECOGNIZER_FACTORIES
                for label in component.labels
            }
        )
        if not self.types:
            raise GraphNerError(f"--teacher {self.name} has no entity recogniser")
        self.fingerprint = self.identity

    def label(self, sentences: list[Sentence], shard: Shard | None = None) -> list[TeacherSentence]:
        docs = self.process([sentence.tokens for sentence in sentences])
        return [
            attach_labels(sentence, [Span(e.start, e.end, e.label_) for e in doc.ents])
            for sentence, doc in zip(sentences, docs, strict=True)
        ]

    def _list_unused_components(self, factories: Mapping[str, Any]) -> list[str]:
        if "entity_ruler" in factories.values():  # its patterns may read any attribute
            return []
        return [name for name, factory in factories.items() if factory in UNUSED_FACTORIES]

    def _list_weight_files(self) -> list[Path]:
        return sorted([*super()._list_weight_files(), *self.directory.glob("*/patterns.jsonl")])
