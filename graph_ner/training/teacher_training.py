"""`--teacher-encoder`: a teacher that is trained on the corpus, and kept in the disk cache."""

from contextlib import ExitStack, suppress
from typing import Any

from filelock import FileLock

from graph_ner.config import ComputeOptions, Config, DataOptions
from graph_ner.errors import GraphNerError
from graph_ner.inference.tagger import Tagger
from graph_ner.inference.tree_resolver import CORPUS_SOURCES, is_spacy_source
from graph_ner.models.embeddings.pretrained import PretrainedEncoder
from graph_ner.registry import TREELESS_MODEL, apply_model_defaults
from graph_ner.runs.locking import RESUME_MUTABLE_OPTIONS
from graph_ner.runs.run_directory import Run, RunMetadata
from graph_ner.teaching.loading import load_source_run
from graph_ner.training.display import Display
from graph_ner.training.distributed import DistributedContext
from graph_ner.utils.cache import get_cache_directory, hash_key

CACHE_VERSION = 1
INHERITED_OPTIONS = {*DataOptions.model_fields, *ComputeOptions.model_fields}
INHERITED_OPTIONS |= {"vectors", "lexicon", "decode", "extra_width", "tokenizer", "seed"}
INPUT_FINGERPRINTS = ("train", "dev", "vectors", "spacy", "lexicons", "teacher")


class TeacherEncoder(PretrainedEncoder):
    """The encoder of the teacher, loaded before training to check, identify and time it."""

    option_prefix = "--teacher-encoder "


def get_teacher_options(config: Config) -> dict[str, Any]:
    """Return the options with which the teacher of the student `config` is trained."""
    options = config.model_dump(include=INHERITED_OPTIONS)
    if not (config.trees in CORPUS_SOURCES or is_spacy_source(config.trees)):
        options["trees"] = None  # the student derives its trees from those of the corpus
    options |= {"model": TREELESS_MODEL, "encoder": config.teacher_encoder}
    return apply_model_defaults(Config.parse(options)).model_dump(exclude_unset=True)


def train_teacher(
    metadata: RunMetadata, distributed: DistributedContext, display: Display
) -> Tagger:
    """Return the teacher of the student `metadata`, trained, resumed or loaded from the cache."""
    from graph_ner.training.api import train  # the teacher is a run like any other

    config, options = metadata.config, get_teacher_options(metadata.config)
    settings = {
        name: value for name, value in options.items() if name not in RESUME_MUTABLE_OPTIONS
    }
    inputs = [metadata.fingerprints.get(name) for name in INPUT_FINGERPRINTS]
    directory = get_cache_directory() / "teachers" / hash_key((CACHE_VERSION, settings, inputs))
    with ExitStack() as stack:
        if distributed.is_main_process:
            directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(FileLock(directory.with_suffix(".lock")))  # waits for another run
        if distributed.size == 1:
            with suppress(GraphNerError):
                if Run.open(directory).metadata.finished:
                    return load_source_run(str(directory), compute=config, model=TREELESS_MODEL)
        display.print_message(f"\nEncoding the corpus with {config.teacher_encoder}.")
        with display.report_progress("Training the teacher (scores on dev)") as reporter:
            return train(out=directory, resume=True, quiet=True, callbacks=[reporter], **options)
