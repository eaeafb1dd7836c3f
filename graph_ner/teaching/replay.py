"""Text on which a run is its successor's teacher, so that the successor does not forget."""

from contextlib import suppress

from graph_ner.config import Config, DataOptions
from graph_ner.corpora.loading import load_corpus, resolve_training_options
from graph_ner.document import group_by_document
from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence, count_tokens
from graph_ner.teaching.unlabeled import Shard, UnlabeledText, interleave_shards

DEFAULT_REPLAY_TOKENS = 50_000


def load_replay_text(source: Config, max_tokens: int) -> tuple[list[Shard], str]:
    """Return up to `max_tokens` of the text that `source` was trained on, and a note on it.

    Where that cannot be read, an English run gets the shipped sample.

    Raises:
        GraphNerError: There is no such text.
    """
    prefix = "So that the kept types are not forgotten, the old run also labels"
    with suppress(GraphNerError):
        if source.unlabeled:
            text = UnlabeledText(source.unlabeled_paths, source.lang, source.encoding, max_tokens)
            return list(text.read_shards()), f"{prefix} {', '.join(source.unlabeled_paths)}."
    with suppress(GraphNerError):
        if not source.learns_from_teacher_only:
            options = resolve_training_options(source.data_options)
            name = source.corpus_path or "the shipped sample"
            return _sample_corpus(options, max_tokens), f"{prefix} the text of {name}."
    advice = "Its training text is not found. Give text like it: --unlabeled PATH"
    if source.lang != "en":
        raise GraphNerError(f"--keep-types needs text for the old run to label. {advice}")
    return _sample_corpus(DataOptions(), max_tokens), f"{prefix} the shipped sample. {advice}"


def _sample_corpus(options: DataOptions, max_tokens: int) -> list[Shard]:
    sentences = load_corpus(options, ("train",)).splits["train"]
    documents = list(group_by_document(sentences))[:: count_tokens(sentences) // max_tokens + 1]
    stream = ([Sentence(s.tokens) for s in document if s.tokens] for document in documents)
    return list(interleave_shards([stream], max_tokens))
