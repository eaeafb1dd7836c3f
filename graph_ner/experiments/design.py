"""Validation of an experiment's TOML file, and its expansion into rows. Imports no torch."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt, field_validator
from pydantic_core import PydanticCustomError

from graph_ner.config import Config, Options, find_config_file, read_toml, resolve_paths
from graph_ner.corpora.source import add_error_location
from graph_ner.errors import GraphNerError, create_unknown_name_error
from graph_ner.registry import MODELS, apply_model_defaults

SHIPPED_EXPERIMENTS = Path(__file__).parent / "configs"
MAX_RUNS = 10_000


class RowSettings(Options):
    """The keys of a row that are not training options. The top level sets their defaults."""

    seeds: list[Annotated[StrictInt, Field(ge=0, lt=2**32)]] = Field([0], min_length=1)
    match: bool | int = False
    """The target parameter count, or true for that of the baseline."""

    @field_validator("seeds")
    @classmethod
    def _check_seeds(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise PydanticCustomError("seeds", "values must be unique")
        return seeds

    @field_validator("match", mode="before")
    @classmethod
    def _check_match(cls, match: Any) -> Any:
        if not isinstance(match, bool) and not (isinstance(match, int) and match > 1):
            raise PydanticCustomError("match", "expected true, false or a number of parameters")
        return match


class _Profile(RowSettings):
    """The keys of the top level, which the tables `[quick]` and `[conll2012]` may override."""

    baseline: str | None = None
    published: bool = False
    options: dict[str, Any] = Field(default_factory=dict)
    rows: dict[str, dict[str, Any]] = Field(default_factory=dict)


class _TopLevel(_Profile):
    quick: dict[str, Any] = Field(default_factory=dict)
    conll2012: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class _GridAxis:
    """The values of one list-valued option, by the label that each adds to a row's name."""

    values: dict[str, Any]


@dataclass(frozen=True)
class Row:
    """One configuration to compare, trained once per seed.

    Attributes:
        name: `base_name`, followed by `option=value` for each grid axis.
        base_name: The name of its table in the file.
        config: Its training options, with the model's defaults applied.
        seeds: The random seeds.
        match: The target parameter count, "baseline" for the baseline's, or None to keep `hidden`.
    """

    name: str
    base_name: str
    config: Config
    seeds: Sequence[int]
    match: Literal["baseline"] | int | None


@dataclass(frozen=True)
class Design:
    """The rows of an experiment, after grid expansion.

    Attributes:
        rows: The rows, in file order.
        baseline: The row that the others are tested against, if any.
        published: Whether the report includes the published OntoNotes scores.
        notes: Notes for the report.
    """

    rows: list[Row]
    baseline: Row | None
    published: bool
    notes: list[str]

    @property
    def reference_config(self) -> Config:
        """The config of the baseline, or else of the first row. It determines the corpus."""
        return (self.baseline or self.rows[0]).config

    def select_rows(self, names: Sequence[str]) -> set[str]:
        """Return the names of the rows whose name or base name is in `names`; all if it is empty.

        Raises:
            GraphNerError: One of `names` matches no row.
        """
        valid_names = dict.fromkeys(name for row in self.rows for name in (row.base_name, row.name))
        for name in names:
            if name not in valid_names:
                raise create_unknown_name_error("row", name, valid_names)
        return {
            row.name for row in self.rows if not names or {row.name, row.base_name} & set(names)
        }


class ExperimentFile:
    """A parsed experiment config.

    Args:
        name: A TOML file, or the name of a shipped config.
        overrides: The training options of the command line, which apply to every row.
        quick: Whether to apply the `[quick]` profile.

    Raises:
        GraphNerError: The file or an override is invalid.
    """

    def __init__(self, name: str | Path, overrides: Mapping[str, Any], *, quick: bool) -> None:
        self.path = find_config_file(name, SHIPPED_EXPERIMENTS)
        self._overrides = _parse_options(overrides, Path.cwd())
        self._is_quick = quick
        values = read_toml(self.path)
        with add_error_location(str(self.path)):
            for key in values:
                if key.replace("-", "_") in Config.model_fields.keys() - {"seed"}:
                    raise GraphNerError(f"{key} is a training option: put it under [options]")
            self._top_level = _TopLevel.parse(values)
            self._quick = _Profile.parse(self._top_level.quick, "[quick]")
            self._conll_2012 = _Profile.parse(self._top_level.conll2012, "[conll2012]")
            if quick and not self._top_level.quick:
                raise GraphNerError("--quick needs a [quick] table, and this file has none")

    def build_design(self, *, is_conll_2012: bool) -> Design:
        """Expand the rows, applying the `[conll2012]` profile if `is_conll_2012`.

        Raises:
            GraphNerError: An option, a row or the baseline is invalid, or `MAX_RUNS` is exceeded.
        """
        profile = _merge_profiles(
            [self._top_level, *[self._conll_2012] * is_conll_2012, *[self._quick] * self._is_quick]
        )
        with add_error_location(str(self.path)):
            shared_options = self._parse_table(self._top_level.options, "[options]")
            if is_conll_2012:
                shared_options |= self._parse_table(self._conll_2012.options, "[conll2012.options]")
            quick_options = self._parse_table(self._quick.options, "[quick.options]")
            overrides = (quick_options if self._is_quick else {}) | self._overrides
            if not profile.rows:
                raise GraphNerError("there are no rows. Add one for each model, as in [rows.brnn]")
            rows: list[Row] = []
            notes = ["--quick trains too briefly to rank the rows."] * self._is_quick
            for name, table in profile.rows.items():
                location = f"[rows.{name}]"
                keys = [key for key in table if key not in RowSettings.model_fields]
                row_options = self._parse_table({key: table[key] for key in keys}, location)
                if name in MODELS or "model" not in shared_options:
                    row_options.setdefault("model", name)
                notes += [
                    f"--{key.replace('_', '-')} overrides the value in row {name}."
                    for key, value in self._overrides.items()
                    if row_options.get(key, value) != value
                ]
                options = shared_options | row_options | overrides
                with add_error_location(location):
                    for row in _expand_grid(name, options, self._resolve_settings(profile, table)):
                        rows.append(row)
                        if len(rows) * len(row.seeds) > MAX_RUNS:
                            raise GraphNerError(f"the grid exceeds the limit of {MAX_RUNS:,} runs")
            return Design(rows, _find_baseline(profile.baseline, rows), profile.published, notes)

    def _resolve_settings(self, profile: _Profile, table: Mapping[str, Any]) -> RowSettings:
        values = {key: table.get(key, getattr(profile, key)) for key in RowSettings.model_fields}
        if self._is_quick and "seeds" in self._quick.model_fields_set:
            values["seeds"] = self._quick.seeds
        if "hidden" in table:
            if table.get("match"):
                raise GraphNerError("match determines hidden, so a row cannot set both")
            values["match"] = False
        return RowSettings.parse(values)

    def _parse_table(self, values: Mapping[str, Any], location: str) -> dict[str, Any]:
        with add_error_location(location):
            return _parse_options(values, self.path.parent)


def _merge_profiles(profiles: Sequence[_Profile]) -> _Profile:
    """A key that a later profile sets replaces that of an earlier one."""
    values: dict[str, Any] = {}
    for profile in profiles:
        keys = profile.model_fields_set & set(_Profile.model_fields)
        values |= {key: getattr(profile, key) for key in keys}
    return _Profile.parse(values)


def _parse_options(values: Mapping[str, Any], directory: Path) -> dict[str, Any]:
    """Validate training options, and resolve their paths against `directory`.

    A list becomes a `_GridAxis`. A tuple, from a repeated `--train`, is a single value.
    """
    options: dict[str, Any] = {}
    for raw_key, raw_value in values.items():
        key = raw_key.replace("-", "_")
        if key in ("seed", "seeds"):
            raise GraphNerError(f"{key}: list the seeds at the top or in a row: seeds = [0, 1, 2]")
        if key not in Config.model_fields:
            valid_keys = [*Config.model_fields, *RowSettings.model_fields]
            raise create_unknown_name_error("option", raw_key, valid_keys)
        items = raw_value if isinstance(raw_value, list) else [raw_value]
        axis = {}
        for item in items:
            value = getattr(Config.parse({key: item}), key)
            label = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            axis[f"{key}={label}"] = resolve_paths({key: value}, directory, include_model=True)[key]
        if not items or len(axis) < len(items):
            raise GraphNerError(f"{key} = {raw_value!r}: expected one or more unique values")
        options[key] = _GridAxis(axis) if isinstance(raw_value, list) else axis.popitem()[1]
    return options


def _expand_grid(name: str, options: Mapping[str, Any], settings: RowSettings) -> Iterator[Row]:
    """Yield one row for each combination of the values of the grid axes in `options`."""
    axes = {key: value.values for key, value in options.items() if isinstance(value, _GridAxis)}
    if "hidden" in axes and settings.match:
        raise GraphNerError("match determines hidden, so hidden cannot be a list")
    match: Literal["baseline"] | int = "baseline" if settings.match is True else settings.match
    for labels in itertools.product(*axes.values()):
        point = {key: axes[key][label] for key, label in zip(axes, labels, strict=True)}
        values = {"schedule": "levels", **options, **point}
        # A parser is needed only for raw text, unless it supplies the row's trees.
        values.setdefault("parser", values.get("trees") == "builtin" or "parser_from" in values)
        config = apply_model_defaults(Config.parse(values))
        yield Row(" ".join([name, *labels]), name, config, settings.seeds, match or None)


def _find_baseline(name: str | None, rows: Sequence[Row]) -> Row | None:
    rows_by_name = {row.name: row for row in rows}
    if len(rows_by_name) < len(rows):
        raise GraphNerError("duplicate row name: a grid generates the name of another row")
    if name is None:
        if any(row.match == "baseline" for row in rows):
            raise GraphNerError('match = true needs a baseline: baseline = "ROW"')
        return None
    if name in rows_by_name:
        return rows_by_name[name]
    if names := [row.name for row in rows if row.base_name == name]:
        raise GraphNerError(f"the baseline {name!r} is a grid. Name one row of it: {names[0]!r}")
    # An override may have replaced a grid axis whose label is in the baseline's name.
    for row in rows:
        if name.startswith(f"{row.base_name} ") and set(row.name.split()) < set(name.split()):
            return row
    raise create_unknown_name_error("baseline", name, rows_by_name)
