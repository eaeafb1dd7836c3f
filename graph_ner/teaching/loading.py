"""The meaning of `--teacher`."""

from pathlib import Path

from graph_ner.config import HUB_PREFIX, SPACY_PREFIX, ComputeOptions, split_teacher_prefix
from graph_ner.errors import GraphNerError
from graph_ner.inference.tagger import Tagger, load
from graph_ner.registry import is_custom_model
from graph_ner.runs.run_directory import Run
from graph_ner.teaching.hub_teacher import HubTeacher
from graph_ner.teaching.run_teacher import RunTeacher
from graph_ner.teaching.spacy_teacher import SpacyTeacher
from graph_ner.teaching.teacher import Teacher


def load_teacher(teacher: str, *, lang: str, compute: ComputeOptions, model: str) -> Teacher:
    """Load a teacher.

    Args:
        teacher: A run directory, `hf:NAME` or `spacy:MODEL`.
        lang: The language code of the text.
        compute: The resolved device and precision.
        model: The student's `--model`; see `load_source_run`.

    Raises:
        GraphNerError: It cannot be loaded, or is for another language.
    """
    prefix, name = split_teacher_prefix(teacher)
    if not name or not (prefix or Path(name).is_dir()):
        raise GraphNerError(
            f"--teacher {teacher}: expected a run directory, {HUB_PREFIX}NAME for a Hugging Face "
            f"model, or {SPACY_PREFIX}MODEL"
        )
    if prefix == HUB_PREFIX:
        return HubTeacher(name, compute)
    if prefix == SPACY_PREFIX:
        return SpacyTeacher(name, lang)
    tagger = load_source_run(name, compute=compute, model=model)
    if tagger.run.config.lang != lang:
        raise GraphNerError(
            f"--teacher {name} was trained with --lang {tagger.run.config.lang}, "
            f"but --lang is {lang}"
        )
    return RunTeacher(tagger)


def load_source_run(
    directory: str, *, compute: ComputeOptions, model: str, vectors: str | None = None
) -> Tagger:
    """Load the run in `directory` on the device of `compute`, with `vectors` if they have moved.

    A run of a user's class loads only if `model`, the new run's `--model`, names that class.
    """
    saved = Run.open(directory).config
    is_authorized = is_custom_model(saved.model) and model.endswith(f":{saved.model_name}")
    return load(
        directory,
        model=model if is_authorized else None,
        vectors=vectors,
        device=compute.device,
        precision=compute.precision,
    )
