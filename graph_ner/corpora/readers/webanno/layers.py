"""The layer declarations of WebAnno TSV 3, and which of their columns hold the entities."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from graph_ner.corpora.source import Source
from graph_ner.errors import GraphNerError

MISSING_LAYER = "WebAnno files without the layer of --entity-key, read as having no entities"

_BUILT_IN_PREFIXES = ("de.tudarmstadt.ukp.dkpro.core.api.", "org.dkpro.core.api.")


class Column(NamedTuple):
    """One feature of a span layer."""

    cell_index: int
    """Counted from the first cell after the token."""
    layer: str
    """The qualified name, such as `webanno.custom.Drug`."""
    feature: str
    """Empty for a layer without features."""

    @property
    def layer_name(self) -> str:
        """The unqualified name, such as `Drug`."""
        return self.layer.rpartition(".")[2]

    @property
    def key(self) -> str:
        """The value of `--entity-key` that selects this column."""
        return f"{self.layer_name}.{self.feature}".rstrip(".")


def parse_span_layers(declarations: Sequence[str]) -> tuple[list[Column], int]:
    """Return the columns that the `#T_SP=` `declarations` define, and their cells per row."""
    columns, cell_count = [], 0
    for declaration in declarations:
        layer, *features = filter(None, declaration.strip().split("|"))
        feature_iterator = iter(features or [""])
        for feature in feature_iterator:
            if feature.startswith("ROLE_"):  # a slot feature, followed by its target column
                next(feature_iterator, None)
                cell_count += 2
            else:
                columns.append(Column(cell_count, layer, feature))
                cell_count += 1
    return columns, cell_count


def count_link_cells(declarations: Sequence[str]) -> int:
    """Return the cells per row that the `#T_CH=` and `#T_RL=` `declarations` define."""
    return sum(len([*filter(None, line.strip().split("|"))][1:]) for line in declarations)


def select_columns(
    columns: Sequence[Column], populated_columns: Container[Column], source: Source
) -> list[Column]:
    """Return the columns whose values are entity types.

    Args:
        columns: All span columns of the file.
        populated_columns: Those in which some annotation has a value.
        source: The file, with `entity_key` in its options.

    Raises:
        GraphNerError: Several columns qualify and `entity_key` does not choose one.
    """
    if not source.options.entity_key:
        return _resolve_ambiguity(
            [*filter(_is_entity_candidate, columns)], populated_columns, source
        )
    selected = []
    for key in source.options.entity_key.split(","):
        matches = [column for column in columns if _is_selected_by_key(column, key.strip())]
        selected += _resolve_ambiguity(
            [*filter(_is_entity_candidate, matches)] or matches, populated_columns, source
        )
    if not selected:  # an export omits the layers that a document does not use
        keys = ", ".join(column.key for column in columns) or "no span layer"
        source.diagnostics.add(MISSING_LAYER, f"{source.path} has {keys}")
    return list(dict.fromkeys(selected))


def _is_entity_candidate(column: Column) -> bool:
    """Exclude parts of speech, lemmas and the other built-in layers, and knowledge-base links."""
    if column.layer_name == "NamedEntity":
        return column.feature != "identifier"
    return not column.layer.startswith(_BUILT_IN_PREFIXES)


def _is_selected_by_key(column: Column, key: str) -> bool:
    names = (column.key, column.feature, column.layer_name, column.layer)
    return key.replace("|", ".") in (*names, f"{column.layer}.{column.feature}")


def _resolve_ambiguity(
    columns: Sequence[Column], populated_columns: Container[Column], source: Source
) -> list[Column]:
    candidates = [column for column in columns if column in populated_columns]
    # Layers without features are one entity type each, so they do not compete.
    if len(candidates) > 1 and any(column.feature for column in candidates):
        keys = [column.key for column in candidates]
        raise GraphNerError(
            f"{source.path}: several WebAnno features have values: {', '.join(keys)}. Choose with "
            f"--entity-key {keys[0]}, or read several with --entity-key {','.join(keys[:2])}"
        )
    # One column of each other layer is kept, so that its unlabelled spans are counted.
    layers = {column.layer for column in candidates}
    other_columns = {column.layer: column for column in columns if column.layer not in layers}
    return [*candidates, *other_columns.values()]
