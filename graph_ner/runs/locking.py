"""Locking a run directory for training, and replacing a run without losing the old one."""

import itertools
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from graph_ner.config import PATH_OPTIONS, ComputeOptions, Config
from graph_ner.errors import GraphNerError
from graph_ner.runs.run_directory import (
    METADATA_FILE,
    REPLACEMENT_DIRECTORY,
    TOKENIZER_FILE,
    Run,
    RunMetadata,
    list_run_files,
)
from graph_ner.utils.files import write_atomically

LOCK_FILE = ".lock"
# These may change on resuming. Paths may too, since the content behind them is compared.
RESUME_MUTABLE_OPTIONS = {
    *ComputeOptions.model_fields,
    *PATH_OPTIONS,
    "lexicon",
    "encoder_revision",
}
_FINGERPRINT_NAMES = {
    "train": "train data",
    "dev": "dev data",
    "unlabeled": "unlabelled text",
    "init_from": "run of --init-from",
}


def create_run_directory(config: Config, parent: Path = Path("runs")) -> Path:
    """Create an unused directory in `parent`, named after the corpus and model of `config`.

    Creation is atomic, so two runs that start together get different directories.
    """
    corpus_name = Path(config.corpus_path or next(iter(config.unlabeled_paths), "sample")).stem
    name = re.sub(r"[^\w.-]+", "-", f"{corpus_name}-{config.model_name}")
    for index in itertools.count(1):
        directory = parent / (name if index == 1 else f"{name}-{index}")
        try:
            directory.mkdir(parents=True)
        except FileExistsError:
            continue
        return directory
    raise AssertionError


def find_resume_directory(directory: Path) -> Path:
    """Return the directory of an interrupted `--overwrite` in `directory`, or else `directory`."""
    replacement = directory / REPLACEMENT_DIRECTORY
    return replacement if (replacement / METADATA_FILE).exists() else directory


@contextmanager
def lock_run_directory(directory: Path, *, resume: bool, overwrite: bool) -> Iterator[Path]:
    """Lock `directory`, and yield the directory in which to train.

    Args:
        directory: The value of `--out`. It is created if needed.
        resume: Continue the run that it holds.
        overwrite: Train in a subdirectory, which replaces the old run if the block succeeds.

    Raises:
        GraphNerError: It holds other files, or a run and neither flag is set, or it is locked.
    """
    if directory.exists() and not directory.is_dir():
        raise GraphNerError(f"--out {directory} is a file; a run needs a directory")
    is_run = (directory / METADATA_FILE).exists()
    # The tokeniser is saved before the metadata, so an interrupted run may hold nothing else.
    if not is_run and any(path.name != TOKENIZER_FILE for path in directory.glob("[!.]*")):
        raise GraphNerError(
            f"--out {directory} holds other files and no run. Name a new directory."
        )
    if is_run and not (resume or overwrite):
        raise GraphNerError(
            f"{directory} already holds a run. Add --resume to continue it or --overwrite to "
            "replace it, or name another --out."
        )
    is_new = not directory.exists()
    directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(directory / LOCK_FILE, blocking=False).acquire()
    except Timeout:
        raise GraphNerError(f"another process is training in {directory}") from None
    working_directory = directory / REPLACEMENT_DIRECTORY if is_run else directory
    if resume:
        working_directory = find_resume_directory(directory)
    try:
        with lock:
            if working_directory != directory and not resume:
                _delete_run_files(working_directory)
            working_directory.mkdir(exist_ok=True)
            for temporary_path in working_directory.glob(".*.partial"):  # left by a killed save
                temporary_path.unlink()
            yield working_directory
            if working_directory != directory:
                _promote_replacement(working_directory, directory)
    finally:
        if (
            (is_new or working_directory != directory)
            and working_directory.exists()
            and not (working_directory / METADATA_FILE).exists()
        ):
            (working_directory / LOCK_FILE).unlink(missing_ok=True)
            with suppress(OSError):
                working_directory.rmdir()


def _delete_run_files(directory: Path) -> None:
    for path in reversed(list_run_files(directory)):
        path.unlink(missing_ok=True)


def _promote_replacement(replacement: Path, directory: Path) -> None:
    """Copy the run files over the old ones, and leave the user's other files.

    `replacement` is deleted last, so that `--resume` can complete an interrupted copy.
    """
    for source, target in zip(list_run_files(replacement), list_run_files(directory), strict=True):
        if source.exists():
            with write_atomically(target) as temporary_path:
                shutil.copyfile(source, temporary_path)
        else:
            target.unlink(missing_ok=True)
    _delete_run_files(replacement)


def is_extension(saved: Run, config: Config) -> bool:
    """Return whether `config` asks the finished run `saved` for more epochs than it has had."""
    is_changed = saved.metadata.finished and config.epochs != saved.config.epochs
    return is_changed and (config.epochs or 0) > len(saved.history)


def check_resumable(saved: Run, metadata: RunMetadata) -> None:
    """Raise `GraphNerError` if the options or fingerprints of `metadata` differ from `saved`."""
    mutable = RESUME_MUTABLE_OPTIONS | (
        {"epochs"} if is_extension(saved, metadata.config) else set()
    )
    # The file of a user's class is compared by its fingerprint, not by its path.
    old_options, new_options = (
        config.model_dump(exclude=mutable) | {"model": config.model_name}
        for config in (saved.config, metadata.config)
    )
    changes = [
        f"--{name.replace('_', '-')} was {old_options[name]} and is now {new_options[name]}"
        for name in old_options
        if old_options[name] != new_options[name]
    ]
    old_fingerprints, new_fingerprints = saved.metadata.fingerprints, metadata.fingerprints
    changes += [
        f"the {_FINGERPRINT_NAMES.get(name, name)} has changed"
        for name in sorted({*old_fingerprints, *new_fingerprints})
        if old_fingerprints.get(name) != new_fingerprints.get(name)
    ]
    if old_options.get("epochs") != new_options.get("epochs"):
        changes.append("only a finished run takes a new --epochs, above the number that it has had")
    if changes:
        raise GraphNerError(f"cannot resume {saved.directory}: {'; '.join(changes)}")
