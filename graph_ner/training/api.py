"""`graph_ner.train`: one run, from the options to a tagger."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from graph_ner.config import ComputeOptions
from graph_ner.errors import GraphNerError
from graph_ner.inference.tagger import Tagger
from graph_ner.models.compute import use_threads
from graph_ner.models.model import Model
from graph_ner.runs.loading import load_model
from graph_ner.runs.locking import (
    check_resumable,
    create_run_directory,
    is_extension,
    lock_run_directory,
)
from graph_ner.runs.networks import read_vocabulary
from graph_ner.runs.run_directory import (
    METADATA_FILE,
    TOKENIZER_FILE,
    ModelPaths,
    Run,
    format_resume_hint,
)
from graph_ner.runs.tokenizer import load_tokenizer, save_tokenizer
from graph_ner.text.tokenization import TokenizerSpec, fit_tokenizer
from graph_ner.training.callbacks import Callback
from graph_ner.training.checkpointing import reopen_run
from graph_ner.training.display import Display
from graph_ner.training.distributed import DistributedContext, init_distributed
from graph_ner.training.initialization import create_model
from graph_ner.training.plan import Plan, resolve_config
from graph_ner.training.preparation import load_given_corpus, prepare_plan, select_default_model
from graph_ner.training.request import TrainingRequest
from graph_ner.training.stages import StageRunner
from graph_ner.training.teacher_stage import run_teacher_stages
from graph_ner.training.time_estimate import describe_expected_time
from graph_ner.utils.terminal import create_console


class _Directories(NamedTuple):
    output: Path
    working: Path
    """Where training writes. It differs from `output` while an old run is being overwritten."""


def train(
    *,
    out: str | Path | None = None,
    config: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    callbacks: Iterable[Callback] = (),
    **options: Any,
) -> Tagger:
    """Train a run.

    Args:
        out: The run directory; by default a new one in `runs/`.
        config: A TOML file of options, or the name of a shipped one.
        resume: Continue the run in `out`. Omitted options keep their saved values. A finished
            run continues if `epochs` is higher than it was.
        overwrite: Replace the run in `out`, once the new one has finished.
        quiet: Print nothing.
        callbacks: Called while the entity model trains, after the built-in callbacks.
        **options: The options of `--mode train`, with `_` for `-`. They override `config`.

    Returns:
        The tagger with the weights that scored best on dev.

    Raises:
        GraphNerError: An option or the data is invalid.
    """
    return train_run(
        options,
        out=out,
        config_file=config,
        resume=resume,
        overwrite=overwrite,
        quiet=quiet,
        callbacks=callbacks,
    )


def train_run(
    options: Mapping[str, Any],
    *,
    out: str | Path | None,
    config_file: str | Path | None,
    resume: bool,
    overwrite: bool,
    quiet: bool = False,
    callbacks: Iterable[Callback] = (),
    strict: bool = False,
) -> Tagger:
    """As `train`. With `strict`, one of `options` that the model ignores is an error."""
    if resume and overwrite:
        raise GraphNerError("--resume continues a run and --overwrite replaces it: choose one")
    if resume and out is None:
        raise GraphNerError("--resume needs the run directory: --out RUN")
    if not isinstance(callbacks, Iterable):
        raise GraphNerError(f"callbacks = {callbacks!r}: expected a list of Callback instances")
    callbacks = tuple(callbacks)  # the validation would exhaust an iterator
    for index, callback in enumerate(callbacks):
        if not isinstance(callback, Callback):
            raise GraphNerError(f"callbacks[{index}] = {callback!r}: expected a Callback instance")
    with init_distributed() as distributed, ExitStack() as stack:
        on_main = distributed.broadcast_from_main
        display = Display(create_console(quiet=quiet or not distributed.is_main_process))
        request = TrainingRequest.create(
            options,
            config_file=config_file,
            resume_directory=Path(str(out)) if resume else None,
            strict=strict,
            distributed=distributed,
        )
        stack.enter_context(use_threads(request.config.threads))

        def lock(directory: Path) -> _Directories:
            manager = lock_run_directory(directory, resume=resume, overwrite=overwrite)
            return _Directories(directory, stack.enter_context(manager))

        if "model" in request.config.model_fields_set:
            request.check_ignored_options()
        # A named directory is checked before the slow preparation; a new one is created after it.
        named = None if out is None else on_main(lambda: lock(Path(out)))
        plan = _prepare_plan(request, distributed, display)
        model = _create_model(plan, named, distributed)
        fitted = None if request.is_resumed else on_main(lambda: _fit_tokenizer(plan, display))
        directories = named or on_main(lambda: lock(create_run_directory(plan.metadata.config)))
        display.print_model(model, directories.output)

        run = Run(directories.working, plan.metadata)
        is_unfinished = on_main(lambda: _start_run(run, fitted))
        tokenizer = on_main(lambda: load_tokenizer(run))  # rounded, as a resumed run has it
        if is_unfinished:
            try:
                if plan.distillation:
                    if not display.console.quiet:
                        estimate = describe_expected_time(plan, model, tokenizer, distributed.size)
                        display.print_message(estimate, "bold")
                    plan.labeled = run_teacher_stages(plan, tokenizer, distributed, display)
                    model = _create_model(plan, directories, distributed)  # with the text's words
                StageRunner(run, plan, distributed, display).train(model, callbacks)
            except KeyboardInterrupt:
                hint = format_resume_hint(directories.output)
                display.print_message(f"\nComplete epochs and shards are saved, so you can {hint}")
                raise
            run.metadata.finished = True
            on_main(lambda: _finish_run(run))
        else:
            display.print_message(
                f"{directories.output} has already finished training. To go on, add a higher "
                "--epochs."
            )
        if not distributed.is_main_process:
            run = Run(directories.output, plan.metadata)
            return Tagger(run, model.eval(), plan.vectors, tokenizer)
    return _load_tagger(Run.open(directories.output), plan)


def _prepare_plan(
    request: TrainingRequest, distributed: DistributedContext, display: Display
) -> Plan:
    resolve_config(request.config)  # rejects a bad device or tree source before the corpus is read
    corpus = load_given_corpus(request.config)
    request = replace(request, config=select_default_model(request.config, corpus))
    request.check_ignored_options()
    if corpus and "train" in corpus.splits:
        display.print_corpus(corpus)
    with display.console.status("Preparing vectors, trees and text"):
        plan = prepare_plan(resolve_config(request.config), corpus, distributed)
    display.print_plan(plan)
    display.print_notes(request.check_ignored_options(has_parser=plan.trees.has_parser))
    return plan


def _create_model(
    plan: Plan, directories: _Directories | None, distributed: DistributedContext
) -> Model:
    """Use the vocabularies of the checkpoints in `directories`, if it has any."""
    if directories is None:
        return create_model(plan)
    vocabulary, parser_vocabulary = distributed.broadcast_from_main(
        lambda: [read_vocabulary(ModelPaths(directories.working, n)) for n in ("model", "parser")]
    )
    return create_model(plan, vocabulary, parser_vocabulary)


def _fit_tokenizer(plan: Plan, display: Display) -> TokenizerSpec:
    config = plan.metadata.config
    if config.tokenizer == "spacy" or (plan.trees.name and not plan.trees.raw):
        return TokenizerSpec(config.lang)
    if plan.distillation and config.learns_from_teacher_only:
        return plan.distillation.tokenizer
    if plan.source and plan.kept_types:  # the kept types depend on the old tokens
        return plan.source.tagger.tokenizer
    tokenizer, report = fit_tokenizer(plan.train, plan.dev, config.lang)
    display.print_message(report)
    return tokenizer


def _start_run(run: Run, tokenizer: TokenizerSpec | None) -> bool:
    """Write the run's metadata, and return whether there is training left to do."""
    if (run.directory / METADATA_FILE).exists():
        saved = Run.open(run.directory)
        check_resumable(saved, run.metadata)
        if is_extension(saved, run.config):
            reopen_run(saved)
        else:
            run.metadata.finished = saved.metadata.finished
        run.metadata.has_tokenizer = saved.metadata.has_tokenizer
    elif tokenizer and tokenizer != TokenizerSpec(run.config.lang):
        save_tokenizer(run.directory / TOKENIZER_FILE, tokenizer)
        run.metadata.has_tokenizer = True
    run.save()  # also for a finished run, whose data may have moved
    return not run.metadata.finished


def _finish_run(run: Run) -> None:
    run.save()
    for paths in (run.parser, run.model):
        paths.checkpoint.unlink(missing_ok=True)


def _load_tagger(run: Run, plan: Plan) -> Tagger:
    """Load from the files, so that the result is what `graph_ner.load` gives."""
    config = plan.metadata.config
    compute = ComputeOptions(
        device=config.device, precision=config.precision, threads=config.threads
    )
    return Tagger(run, load_model(run, plan.vectors, compute, config.model, None), plan.vectors)
