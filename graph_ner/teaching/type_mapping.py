"""The correspondence between a teacher's entity types and the student's."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

from graph_ner.corpora.readers.tags import OUTSIDE
from graph_ner.errors import GraphNerError, create_unknown_name_error
from graph_ner.graphs.vocabulary import TYPE_SEPARATOR
from graph_ner.sentence import Sentence, TeacherSentence
from graph_ner.teaching.teacher import attach_labels


@dataclass(frozen=True)
class TypeMapping:
    """Converts a teacher's labels.

    Attributes:
        names: The student's name for each of the teacher's types that is kept.
        unannotated_types: The student's types that the teacher never predicts.
    """

    names: Mapping[str, str]
    unannotated_types: tuple[str, ...] = ()

    @classmethod
    def create(
        cls,
        teacher_types: Collection[str],
        renames: Mapping[str, str],
        corpus_types: Collection[str] | None,
        kept_types: Collection[str] = (),
    ) -> Self:
        """Check that the types correspond.

        Args:
            teacher_types: What the teacher predicts.
            renames: The value of `--teacher-types`.
            corpus_types: Those of the training corpus; None without one.
            kept_types: Those that `--keep-types` adds, which the teacher may have or lack.

        Raises:
            GraphNerError: A type of the teacher is not the student's, or a type of the corpus is
                not the teacher's and `renames` is empty.
        """
        for name in renames:
            if name not in teacher_types:
                raise create_unknown_name_error("--teacher-types type", name, teacher_types)
        names = {old: new for old in teacher_types if (new := renames.get(old, old)) != OUTSIDE}
        if not names:
            raise GraphNerError("--teacher-types drops every type of the teacher")
        if corpus_types is None:
            return cls(names)
        student_types = {*corpus_types, *kept_types}
        extra = [old for old, new in names.items() if new not in student_types]
        missing = sorted({*corpus_types} - {*names.values()})
        listing = (
            f"The teacher's types are {', '.join(teacher_types)}, and the corpus's are "
            f"{', '.join(sorted(corpus_types))}."
        )
        if extra:
            raise GraphNerError(
                f"the corpus has no type {', '.join(names[old] for old in extra)}. {listing} "
                f"Rename each with --teacher-types {extra[0]}=NEW, or drop it with {extra[0]}=O"
            )
        if missing and not renames:
            name = next(iter(names))
            raise GraphNerError(
                f"the teacher has no type {', '.join(missing)}. {listing} To learn those from the "
                f"corpus alone, confirm with any mapping: --teacher-types {name}={name}"
            )
        return cls(names, tuple(sorted(student_types - {*names.values()})))

    @property
    def types(self) -> list[str]:
        """The student's types that the teacher predicts."""
        return sorted(set(self.names.values()))

    def apply(self, sentence: Sentence) -> TeacherSentence:
        """Return `sentence`, which the teacher labelled, in the student's types."""
        assert isinstance(sentence, TeacherSentence)
        names, probabilities = self.names, sentence.probabilities
        entities = (e._replace(label=names[e.label]) for e in sentence.entities if e.label in names)
        if probabilities is not None:
            probabilities = tuple(
                span._replace(label=label)
                for span in probabilities
                if (label := self._rename_class(span.label))
            )
        return attach_labels(
            sentence, list(dict.fromkeys(entities)), probabilities, self.unannotated_types
        )

    def _rename_class(self, label: str) -> str:
        types = {self.names[name] for name in label.split(TYPE_SEPARATOR) if name in self.names}
        return TYPE_SEPARATOR.join(sorted(types))
