"""Command-line arguments, generated from the option classes in `graph_ner.config`."""

import argparse
from collections.abc import Container
from pathlib import Path
from typing import Any, NoReturn, get_args

from graph_ner.config import (
    INTERNAL_OPTIONS,
    ComputeOptions,
    DataOptions,
    ModelOptions,
    Options,
    TrainingOptions,
    TransferOptions,
    VariantOptions,
)
from graph_ner.errors import GraphNerError, create_unknown_name_error


class ArgumentParser(argparse.ArgumentParser):
    """A parser that raises a one-line `GraphNerError` for a usage error, instead of exiting.

    It suggests the nearest match for an unknown option, and rejects abbreviated and repeated ones.

    Args:
        **kwargs: The arguments of `argparse.ArgumentParser`.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(allow_abbrev=False, **kwargs)
        self.register("action", None, _StoreOnce)
        self.register("action", "store", _StoreOnce)
        self.stored_actions: set[argparse.Action] = set()

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self.stored_actions.clear()
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        raise GraphNerError(f"{message}. See: {self.prog} --help")

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        arguments, unparsed = self.parse_known_args(args, namespace)
        if unparsed and unparsed[0].startswith("-"):
            raise create_unknown_name_error(
                "option", unparsed[0].partition("=")[0], self._option_string_actions
            )
        if unparsed:
            self.error(f"{unparsed[0]!r} is not the value of an option; quote values with spaces")
        return arguments


def add_options(
    parser: argparse.ArgumentParser, options: type[Options], exclude: Container[str] = ()
) -> None:
    """Add a group with one flag per field. A flag that is not passed is absent from the namespace.

    Args:
        parser: The parser to extend.
        options: The class whose fields become flags.
        exclude: The names of fields that get no flag.
    """
    group = parser.add_argument_group((options.__doc__ or "").removesuffix("."))
    for name, field in options.model_fields.items():
        if name in exclude or name in INTERNAL_OPTIONS:
            continue
        types = [field.annotation, *get_args(field.annotation)]
        choices = [value for hint in types for value in get_args(hint) if isinstance(value, str)]
        help_text = " ".join((field.description or "").split()).replace("%", "%%")
        extra = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
        kwargs: dict[str, Any]
        if bool in types:
            kwargs = {"action": argparse.BooleanOptionalAction}
        elif field.default_factory is dict:
            kwargs = {"action": _CollectPairs, **extra}
        elif list[str] in types:
            kwargs = {"action": _CollectValues, "metavar": "PATH", **extra}
        else:
            kwargs = {"choices": choices} if choices else {"metavar": name.split("_")[-1].upper()}
            help_text += "" if field.default is None else f" (default: {field.default})"
        flag = "--" + name.replace("_", "-")
        group.add_argument(flag, default=argparse.SUPPRESS, help=help_text, **kwargs)


def add_training_options(parser: argparse.ArgumentParser, exclude: Container[str] = ()) -> None:
    """Add a flag to `parser` for each field of `Config` that is not in `exclude`."""
    for options in (
        *(DataOptions, ModelOptions, TrainingOptions),
        *(TransferOptions, ComputeOptions, VariantOptions),
    ):
        add_options(parser, options, exclude)


def get_explicit_options(arguments: argparse.Namespace, options: type[Options]) -> dict[str, Any]:
    """Return the unvalidated values in `arguments` of those fields of `options` that were set."""
    return {name: value for name, value in vars(arguments).items() if name in options.model_fields}


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags for loading a run to `parser`."""
    parser.add_argument("--run", type=Path, required=True, help="the run directory")
    parser.add_argument("--model", help="module:Class; permits the run to import this custom class")
    parser.add_argument("--vectors", help="the new path of the run's vectors, if they have moved")
    parser.add_argument("--encoder", help="the new path of the run's encoder, if it has moved")
    add_options(parser, ComputeOptions)


def get_load_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords of `graph_ner.load` from the `add_run_arguments` flags in `arguments`."""
    locations = {name: getattr(arguments, name) for name in ("model", "vectors", "encoder")}
    return locations | get_explicit_options(arguments, ComputeOptions)


def add_split_arguments(parser: argparse.ArgumentParser, default: str) -> None:
    """Add the flags that select a corpus split to `parser`; `default` is that of `--split`."""
    parser.add_argument("--split", default=default, help=f"train, dev or test (default: {default})")
    add_options(parser, DataOptions, exclude={"lang"})
    parser.epilog = "Without --data, the run's training corpus and tree source are used."


class _StoreOnce(argparse.Action):
    """Rejects a repeated option, where argparse would keep only the last value."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        if self in parser.stored_actions:
            raise GraphNerError(
                f"{flag} is given more than once ({getattr(namespace, self.dest)}, then {values}), "
                "but cannot be repeated"
            )
        parser.stored_actions.add(self)
        setattr(namespace, self.dest, values)


class _CollectValues(argparse.Action):
    """Stores one value as a string and several as a tuple. A list would be an experiment's grid."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        previous = getattr(namespace, self.dest, ())
        previous = (previous,) if isinstance(previous, str) else previous
        collected = (*previous, *([values] if isinstance(values, str) else values))
        setattr(namespace, self.dest, collected if len(collected) > 1 else collected[0])


class _CollectPairs(argparse.Action):
    """Collects repeated `NAME=VALUE` values into a dictionary. Errors show `example`."""

    def __init__(self, *, example: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._example = example

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        name, _, value = values.partition("=")
        pairs = getattr(namespace, self.dest, {})
        if not (name and value):
            raise GraphNerError(f"{flag} {values}: expected {self.metavar}, as in {self._example}")
        if name in pairs:
            raise GraphNerError(f"{flag}: duplicate name {name!r}")
        setattr(namespace, self.dest, {**pairs, name: value})
