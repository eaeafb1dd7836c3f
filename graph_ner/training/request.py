"""What the caller of training asks for, merged with the options of a run that is resumed."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from graph_ner.config import Config, read_config, resolve_paths
from graph_ner.errors import GraphNerError
from graph_ner.runs.loading import authorize_model
from graph_ner.runs.locking import find_resume_directory
from graph_ner.runs.paths import check_resolved
from graph_ner.runs.run_directory import METADATA_FILE, Run
from graph_ner.training.distributed import DistributedContext
from graph_ner.training.ignored_options import find_ignored_options
from graph_ner.training.teacher_options import check_teacher_options
from graph_ner.training.warm_start import inherit_options

PINNED_OPTIONS = ("preprocessing_version", "encoder_revision")
"""A resumed run keeps these, whatever the caller passes."""


@dataclass(frozen=True)
class TrainingRequest:
    """The options of one call.

    Attributes:
        config: The saved options, overridden by the TOML file's and then by the caller's.
        is_resumed: Whether a saved run is continued.
        changed_names: The options that were set and differ from the saved ones. A saved value
            is always accepted again, even one that has no effect.
        strict_names: Those of `changed_names` that must have an effect.
    """

    config: Config
    is_resumed: bool
    changed_names: set[str]
    strict_names: set[str]

    @classmethod
    def create(
        cls,
        options: Mapping[str, Any],
        *,
        config_file: str | Path | None,
        resume_directory: Path | None,
        strict: bool,
        distributed: DistributedContext,
    ) -> Self:
        """Merge the three sources of options.

        Args:
            options: The caller's keywords or flags.
            config_file: A TOML file, or the name of a shipped one.
            resume_directory: The run to resume, if any.
            strict: Whether one of `options` that has no effect is an error.
            distributed: Only its main process reads `resume_directory`.
        """
        direct = resolve_paths(Config.parse(options).model_dump(exclude_unset=True), Path.cwd())
        explicit = (read_config(config_file) if config_file else {}) | direct
        saved = {}
        if resume_directory:
            saved = distributed.broadcast_from_main(
                lambda: _read_saved_options(resume_directory, explicit)
            )
        values = (
            saved | explicit | {name: saved[name] for name in PINNED_OPTIONS if saved.get(name)}
        )
        if values.get("init_from") and not saved:
            values = inherit_options(values)
        if saved.get("keep_types") and saved["teacher"] == saved["init_from"]:
            values["teacher"] = values["init_from"]  # which may have moved
            explicit |= {"teacher": values["teacher"]} if "init_from" in explicit else {}
        if resume_directory and saved:
            # Without a separate parser, `parser_from` is never read.
            unread = {*explicit, *(() if saved["parser"] else ("parser_from",))}
            check_resolved({n: v for n, v in saved.items() if n not in unread}, resume_directory)
        if distributed.size > 1 and not values.get("schedule"):
            values["schedule"] = "levels"
        changed = {name for name, value in explicit.items() if (name, value) not in saved.items()}
        config = Config.parse(values)
        check_teacher_options(config)
        return cls(config, bool(saved), changed, changed & set(direct if strict else ()))

    def check_ignored_options(self, *, has_parser: bool | None = None) -> list[str]:
        """Return a note for each changed option that has no effect.

        Args:
            has_parser: Whether the run gets a separate parser; None before the corpus is read.

        Raises:
            GraphNerError: One of `strict_names` has no effect.
        """
        reasons = find_ignored_options(self.config, has_parser=has_parser)
        for name, reason in reasons.items():
            if name in self.strict_names:
                prefix = "no-" if getattr(self.config, name) is False else ""
                flag = f"--{prefix}{name.replace('_', '-')}"
                raise GraphNerError(f"{flag} would have no effect: {reason}")
        return [f"{n} is ignored: {reasons[n]}." for n in reasons if n in self.changed_names]


def _read_saved_options(directory: Path, explicit: Mapping[str, Any]) -> dict[str, Any]:
    directory = find_resume_directory(directory)
    if explicit and not (directory / METADATA_FILE).exists():
        return {}  # interrupted before its first save, so the same command starts it again
    run = Run.open(directory)
    if explicit.get("model") is None:
        authorize_model(run, run.config.model, None)
    return run.config.model_dump()
