"""The comparison with Table 2 of Li et al. (2017), and each row's deviations from that setup."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from graph_ner.config import Config, VariantOptions
from graph_ner.experiments.summary import RowResults
from graph_ner.experiments.tables import Table

TEST_ENTITY_COUNT = 11_257
PAPER_SIZE = (3, 350)
TREE_MODELS = ("brnn-cnn", "brnn", "tree-lstm")
METRICS_BY_HEADING = {"our P": "precision", "our R": "recall", "our F1": "f1"}
HEADINGS = ["system", "published F1", "our F1", "our row"]
HEADINGS += ["published P", "our P", "published R", "our R", "deviations"]


class PublishedSystem(NamedTuple):
    """A row of the published table. Scores are strings, to keep their published precision.

    Attributes:
        name: The system's name in the paper.
        model: The corresponding `--model`, if there is one.
        parser: The source of its trees: "gold", "auto" or "none".
        precision: In percent; empty if it was not published.
        recall: Likewise.
        f1: In percent.
    """

    name: str
    model: str | None
    parser: str
    precision: str
    recall: str
    f1: str

    def matches_row(self, row: RowResults) -> bool:
        """Whether `row` has the model and the tree source of this system."""
        return row.config.model == self.model and self.parser in (
            "none",
            row.first_result.train_trees,
        )


PUBLISHED_SYSTEMS = (
    PublishedSystem("BRNN-CNN", "brnn-cnn", "gold", "88.9", "88.9", "88.92"),
    PublishedSystem("BRNN", "brnn", "gold", "89.5", "88.3", "88.91"),
    PublishedSystem("BRNN-CNN", "brnn-cnn", "auto", "88.0", "86.5", "87.21"),
    PublishedSystem("BRNN", "brnn", "auto", "88.0", "86.2", "87.10"),
    PublishedSystem("Bidirectional Tree-LSTM", "tree-lstm", "auto", "87.3", "86.2", "86.74"),
    PublishedSystem("Sequential recurrent NN", "sequential", "none", "84.5", "84.4", "84.40"),
    PublishedSystem("Finkel and Manning 2009", "joint-parser", "gold", "84.04", "80.86", "82.42"),
    PublishedSystem("Durrett and Klein 2014", None, "none", "85.22", "82.89", "84.04"),
    PublishedSystem("Chiu and Nichols 2016", "bilstm-cnn-crf", "none", "", "", "86.41"),
)


def build_published_table(rows: Sequence[RowResults]) -> Table:
    """Return the table of the published systems, each beside those of `rows` that match it."""
    records = []
    explanations: dict[str, dict[str, list[str]]] = {}
    for system in PUBLISHED_SYSTEMS:
        published = {"system": f"{system.name} ({system.parser})", "published F1": system.f1}
        published |= {"published P": system.precision, "published R": system.recall}
        matching_rows = [row for row in rows if system.matches_row(row)]
        if not matching_rows:
            records.append(published | {"our row": "not run" if system.model else "quoted only"})
        for row in matching_rows:
            scores = {
                heading: str(row.compute_stats(metric))
                for heading, metric in METRICS_BY_HEADING.items()
            }
            deviations = _find_deviations(system, row)
            records.append(
                published | scores | {"our row": row.name, "deviations": ", ".join(deviations)}
            )
            for kind, text in deviations.items():
                explanations.setdefault(kind, {}).setdefault(text, []).append(row.name)
    notes = [
        f"Deviation in {kind}: {text}" + (f" ({', '.join(names)})." if len(texts) > 1 else ".")
        for kind, texts in explanations.items()
        for text, names in texts.items()
    ]
    notes.append("In brackets is the parser whose trees the published system used.")
    notes.append("Durrett and Klein's row is quoted: this project does not implement that system.")
    title = "Beside the published OntoNotes 5.0 test scores (Li et al. 2017, Table 2)"
    if any(row.split.is_skeleton for row in rows):
        title += ". Ours are from a run without words, and are no OntoNotes scores"
    columns = {name: [record.get(name, "") for record in records] for name in HEADINGS}
    return Table(
        title, columns, {"system", "our row", "deviations"}, notes, {"published P", "deviations"}
    )


def get_published_columns(row: RowResults) -> dict[str, float | str]:
    """Return the additional CSV columns of `row`; none if it matches no published system."""
    for system in PUBLISHED_SYSTEMS:
        if system.matches_row(row):
            deviations = ", ".join(_find_deviations(system, row))
            return {"published_f1": float(system.f1), "deviations": deviations}
    return {}


def _find_deviations(system: PublishedSystem, row: RowResults) -> dict[str, str]:
    """Return a description of each way in which `row` differs from `system`, by category."""
    config, split, deviations = row.config, row.split, {}
    if split.is_skeleton:
        deviations["words"] = "the skeleton files have none"
    if split.name != "test" or split.entity_count != TEST_ENTITY_COUNT:
        deviations["data"] = (
            f"our {split.name} split has {split.entity_count:,} entities, "
            f"and the published test split {TEST_ENTITY_COUNT:,}"
        )
    if system.model in TREE_MODELS:
        return deviations | _find_option_deviations(config)
    deviations["system"] = (
        "our model of that architecture, with our size, vectors, lexicons and optimiser, "
        "not the published system"
    )
    if system.parser == "none" and row.first_result.train_trees:
        deviations["tags"] = f"it reads {row.first_result.train_trees} part-of-speech tags"
    return deviations


def _find_option_deviations(config: Config) -> dict[str, str]:
    deviations = {}
    vectors = Path(str(config.vectors)).name
    if "glove.840b" not in vectors.lower():
        deviations["vectors"] = f"{vectors}, where the paper has GloVe 840B"
    lexicon_names = ", ".join(config.lexicon) or "none"
    deviations["lexicons"] = f"{lexicon_names}, where the paper has SENNA's three lists"
    deviations["optimiser"] = (
        f"a learning rate that peaks at {config.learning_rate:g} and decays, for up to "
        f"{config.epochs} epochs, where the paper has Adam at 1e-05 for up to 100"
    )
    if (config.layers, config.hidden) != PAPER_SIZE:
        deviations["size"] = f"{config.layers} × {config.hidden}, where the paper has 3 × 350"
    defaults = Config(characters=config.model != "brnn", extra_width=config.extra_width)
    names = [*VariantOptions.model_fields, "dropout", "case_augmentation"]
    if changed := [name for name in names if getattr(config, name) != getattr(defaults, name)]:
        deviations["options"] = ", ".join(f"{name} = {getattr(config, name)}" for name in changed)
    return deviations
