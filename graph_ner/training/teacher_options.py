"""The combinations of the teacher and warm-start options that are valid."""

from graph_ner.config import Config
from graph_ner.errors import GraphNerError


def check_teacher_options(config: Config) -> None:
    """Raise `GraphNerError` if an option of `config` lacks another that it needs."""
    errors = {
        "--teacher names a teacher and --teacher-encoder trains one: choose one": (
            config.teacher and config.teacher_encoder
        ),
        "--keep-types needs the run whose types are kept: --init-from RUN": (
            config.keep_types and not config.init_from
        ),
        "a teacher needs text to label: --unlabeled PATH": (
            config.has_teacher and not (config.unlabeled or config.replays_source)
        ),
        "--unlabeled needs a model to label it: --teacher RUN, hf:NAME or spacy:MODEL, or "
        "--teacher-encoder NAME": config.unlabeled and not config.has_teacher,
        "--teacher-encoder trains a teacher on a labelled corpus: --data PATH. "
        "Without one, use a ready-made teacher: --teacher hf:NAME": (
            config.teacher_encoder and not config.corpus_path
        ),
        "--keep-types fills in a labelled corpus: --data PATH": (
            config.keep_types and not config.corpus_path
        ),
    }
    for message, is_invalid in errors.items():
        if is_invalid:
            raise GraphNerError(message)
