"""Options that are set but have no effect on the chosen model."""

from graph_ner.config import Config
from graph_ner.models.build import get_model_class, get_used_options
from graph_ner.models.component import MODEL_SPECIFIC_OPTIONS
from graph_ner.registry import apply_model_defaults


def find_ignored_options(config: Config, *, has_parser: bool | None = None) -> dict[str, str]:
    """Return the reason for each option of `config` that is not its default and has no effect.

    Args:
        config: The options as the user set them.
        has_parser: Whether the run gets a separate parser; None before the corpus is read.
    """
    config = apply_model_defaults(config)
    model_class = get_model_class(config.model)
    reasons = {}
    if (used_options := get_used_options(config.model)) is not None:
        unused_options = (name for name in MODEL_SPECIFIC_OPTIONS if name not in used_options)
        reasons = dict.fromkeys(unused_options, f"--model {config.model} does not use it")
        if model_class.parses and not model_class.reads_given_trees and config.trees == "builtin":
            reasons["trees"] = f"--model {config.model} learns from trees and reads none"
        if not model_class.can_nest and config.decode != "flat":
            reasons["decode"] = f"--model {config.model} cannot nest entities"
    if not config.encoder:
        reasons |= dict.fromkeys(("fine_tune", "encoder_revision"), "it needs --encoder")
    if not config.has_teacher:
        reasons["max_unlabeled_tokens"] = "it needs a teacher"
    if not config.teacher:
        reasons["teacher_types"] = "it needs --teacher"
    if not config.words:
        reasons["word_dropout"] = "--no-words removes the word vectors"
        if config.vectors != "none":
            reasons["vectors"] = reasons["word_dropout"]
    if config.trees == "builtin" and config.own_trees != 1:
        reasons.setdefault("own_trees", "with --trees builtin, every batch uses its own trees")
    if config.parser_from:
        reasons["parser_epochs"] = "--parser-from copies a trained parser"
    parser_options = ["parser_from", "parser_epochs"]
    if model_class.parses:
        reason = f"--model {config.model} learns its parser together with the entities"
        reasons |= dict.fromkeys(parser_options, reason)
    elif not model_class.needs_trees(config):
        parser_options += ["parser"] if config.parser else []
        parser_options += ["trees"] if config.trees not in ("gold", "auto") else []
        reasons |= dict.fromkeys(parser_options, "with --no-tags, the model reads no trees")
    elif False in (config.parser, has_parser):
        parser_options += ["parser"] if config.parser else []
        reason = "this run has no built-in parser"
        advice = "; add --parser" if config.parser is None else ""
        reasons |= dict.fromkeys(parser_options, reason + advice)
    defaults = apply_model_defaults(Config(model=config.model))
    return {
        name: reason
        for name, reason in reasons.items()
        if getattr(config, name) != getattr(defaults, name)
    }
