"""Locating and loading a trained spaCy pipeline."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graph_ner.errors import GraphNerError
from graph_ner.text.splitting import MAX_VOCABULARY, SURROGATE
from graph_ner.utils.files import hash_files, read_text
from graph_ner.utils.terminal import get_python_command

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

BATCH_SIZE = 128


class SpacyModel(ABC):
    """A pipeline for text that is already split and tokenised. It loads on first use.

    Args:
        model: A package name or a directory.
        lang: The language code, which must match the model's.

    Attributes:
        flag: The option that names the model, for error messages.
        alternative: Advice for a user who has not installed the model.

    Raises:
        GraphNerError: The model is missing, invalid or for another language.
    """

    flag: str
    alternative = ""

    def __init__(self, model: str, lang: str) -> None:
        self._is_package = model in list_installed_models()
        self.directory = self._find_directory(model)
        self._model = model if self._is_package else self.directory
        self.name = f"spacy:{self._model}"
        try:
            meta = json.loads(read_text(self.directory / "meta.json"))
            language, self._release = meta["lang"], "{lang}_{name} {version}".format_map(meta)
        except (ValueError, KeyError, TypeError):
            raise GraphNerError(f"{self.directory}/meta.json describes no spaCy model") from None
        if language != lang:
            raise GraphNerError(
                f"{self.name} parses the language {language!r}, but --lang is {lang!r}. "
                f"Give --lang {language}, or a model for {lang!r}"
            )
        self._nlp: Language | None = None
        self._initial_vocabulary_size = 0

    @cached_property
    def identity(self) -> str:
        """The name and version, and for a directory, whose version is unreliable, a weight hash."""
        if self._is_package:
            return self._release
        return f"{self._release} {hash_files(*self._list_weight_files())[:16]}"

    def process(self, tokens: Sequence[Sequence[str]]) -> list["Doc"]:
        """Return a document for each non-empty sentence in `tokens`, [sentences, tokens].

        Raises:
            GraphNerError: The model cannot be loaded, or lacks the required component.
        """
        from spacy.tokens import Doc

        nlp = self.get_pipeline()
        # Sentences of equal length finish together, so the batches of a parser stay full.
        order = sorted(range(len(tokens)), key=lambda index: len(tokens[index]))
        inputs = (
            Doc(
                nlp.vocab,
                words=[SURROGATE.sub("\ufffd", word).strip() or "_" for word in tokens[index]],
                sent_starts=[position == 0 for position in range(len(tokens[index]))],
            )
            for index in order
        )
        docs = dict(zip(order, nlp.pipe(inputs, batch_size=BATCH_SIZE), strict=True))
        return [docs[index] for index in range(len(tokens))]

    def get_pipeline(self) -> "Language":
        """Return the pipeline. It is reloaded when its vocabulary, which only grows, is large."""
        if (
            self._nlp is None
            or len(self._nlp.vocab) > self._initial_vocabulary_size + MAX_VOCABULARY
        ):
            self._nlp = None  # free the old pipeline before loading the new one
            self._nlp = self._load_pipeline()
            self._initial_vocabulary_size = len(self._nlp.vocab)
        return self._nlp

    @abstractmethod
    def _list_unused_components(self, factories: Mapping[str, Any]) -> list[str]:
        """Return the names to exclude, given the factory of each component by name."""

    def _list_weight_files(self) -> list[Path]:
        return sorted(self.directory.glob("*/model"))

    def _load_pipeline(self) -> "Language":
        import spacy

        try:
            config = spacy.util.load_config(next(self.directory.glob("**/config.cfg")))
            factories = {
                name: component.get("factory") for name, component in config["components"].items()
            }
            return spacy.load(self._model, exclude=self._list_unused_components(factories))
        except (OSError, ValueError, KeyError, ImportError, StopIteration) as error:
            cause = str(error).strip().partition("\n")[0] or "it has no config.cfg"
            raise GraphNerError(f"cannot load {self.name}: {cause}") from None

    def _find_directory(self, name: str) -> Path:
        if self._is_package:
            if (spec := find_spec(name)) and spec.origin:
                return Path(spec.origin).parent
        elif (directory := Path(name).expanduser()).is_dir():
            return directory.resolve()
        elif not name.isidentifier():
            raise GraphNerError(f"{self.flag} spacy:{name}: no such directory or spaCy package")
        raise GraphNerError(
            f"the spaCy model {name} is not installed. Install it with: "
            f"{get_python_command()} -m spacy download {name}{self.alternative}"
        )


def list_installed_models() -> set[str]:
    """Return the package names of the installed spaCy pipelines."""
    return set(entry_points(group="spacy_models").names)
