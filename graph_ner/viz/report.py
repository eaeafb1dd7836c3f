"""The HTML report: one file with inline data, CSS and script. `page/data.js` decodes the data."""

import base64
import hashlib
import json
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from graph_ner.prediction import NO_ENTITY
from graph_ner.scoring.error_causes import CAUSES, CORRECT, EntityOutcome, count_causes
from graph_ner.scoring.scores import score_predictions
from graph_ner.utils.terminal import sanitize_text
from graph_ner.viz.palette import get_type_color
from graph_ner.viz.results import RunResults, find_differing_sentences
from graph_ner.viz.sentence_view import NOT_EVALUATED, SentenceView

TOP_LABEL_COUNT = 4
OUTCOMES = (CORRECT, NOT_EVALUATED, *CAUSES)
GOLD_FLAG, UNALIGNED_FLAG = 1, 2
_STYLESHEETS = ("page", "panels", "viewer", "sentence")
# Concatenated in this order into one scope.
_SCRIPTS = (
    "dom",
    "data",
    "filters",
    "panels",
    "curves",
    "entities",
    "list",
    "tree",
    "viewer",
    "main",
)


def render_report(*runs: RunResults) -> str:
    """Return the HTML report on `runs`: one run, or two side by side.

    Raises:
        GraphNerError: The two runs have different sentences.
    """
    page = files("graph_ner.viz") / "page"
    sources = [(page / f"{name}.js").read_text("utf-8") for name in _SCRIPTS]
    script = "\n".join(['"use strict";', *sources])
    data = json.dumps(
        build_report_data(runs), ensure_ascii=False, separators=(",", ":"), allow_nan=False
    )
    return Template((page / "report.html").read_text("utf-8")).substitute(
        title=escape(sanitize_text(" vs ".join(run.name for run in runs))),
        style="".join((page / f"{name}.css").read_text("utf-8") for name in _STYLESHEETS),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With "<" escaped, no token can close the <script> element that contains the data.
        data=sanitize_text(data).replace("<", "\\u003c"),
    )


def build_report_data(runs: Sequence[RunResults]) -> dict[str, Any]:
    """Return the JSON data that the report on `runs` embeds.

    Entity types, outcomes and node labels are encoded as indices into `types`, `outcomes` and
    `nodeLabels`. A row of `sentences` contains the document name, the tokens, the indices of the
    tokens with no space before them, and the result of `_encode_view` for each run.

    Raises:
        GraphNerError: The two runs have different sentences.
    """
    if len(runs) > 1:
        find_differing_sentences(*runs)  # called only to validate
    views_by_run = [
        [SentenceView.from_prediction(prediction, run.has_gold) for prediction in run.predictions]
        for run in runs
    ]
    model_labels = [label for run in runs if run.predictions for label in run.predictions[0].labels]
    entity_labels = {
        entity.label for views in views_by_run for view in views for entity in view.outcomes
    }
    type_names = list(dict.fromkeys([NO_ENTITY, *model_labels, *sorted(entity_labels)]))
    type_ids = {name: index for index, name in enumerate(type_names)}
    node_label_ids: dict[str, int] = {}
    sentences = []
    for sentence_views in zip(*views_by_run, strict=True):
        sentence = sentence_views[0].prediction.sentence
        offsets = sentence.get_text_offsets()[1]
        unspaced = [i for i in range(1, len(offsets)) if offsets[i - 1][1] == offsets[i][0]]
        encoded_views = [_encode_view(view, type_ids, node_label_ids) for view in sentence_views]
        sentences.append([sentence.document, sentence.tokens, unspaced, encoded_views])
    return {
        "hasGold": runs[0].has_gold,
        "firstIndex": runs[0].first_index,
        "types": [{"name": name, "color": get_type_color(name, type_names)} for name in type_names],
        "outcomes": OUTCOMES,
        "causeDescriptions": CAUSES,
        "nodeLabels": list(node_label_ids),
        "runs": [
            _summarize_run(run, views, type_ids)
            for run, views in zip(runs, views_by_run, strict=True)
        ],
        "sentences": sentences,
    }


def _get_confusion_cells(outcomes: Sequence[EntityOutcome]) -> list[tuple[str, str]]:
    """Return each entity's gold and predicted type. Errors on one extent are paired one to one."""
    cells = [
        (
            entity.label if entity.is_gold else NO_ENTITY,
            entity.label if entity.is_predicted else NO_ENTITY,
        )
        for entity in outcomes
    ]
    unpaired = defaultdict(list)
    for index, entity in enumerate(outcomes):
        if not entity.is_predicted and not entity.is_unaligned:
            unpaired[entity[:2]].append(index)
    for index, entity in enumerate(outcomes):
        if not entity.is_gold and unpaired[entity[:2]]:
            gold_index = unpaired[entity[:2]].pop()
            cells[index] = cells[gold_index] = (outcomes[gold_index].label, entity.label)
    return cells


def _summarize_run(
    run: RunResults, views: Sequence[SentenceView], type_ids: Mapping[str, int]
) -> dict[str, Any]:
    scores = score_predictions(run.predictions)
    confusion = Counter(
        (type_ids[gold], type_ids[predicted])
        for view in views
        for entity, (gold, predicted) in zip(
            view.outcomes, _get_confusion_cells(view.outcomes), strict=True
        )
        if entity.is_gold or gold == NO_ENTITY  # a pair is counted once
    )
    return {
        "name": run.name,
        "description": run.description,
        "usesSiblings": run.uses_siblings,
        "total": scores.total.to_dict(),
        "scores": {type_ids[name]: counts.to_dict() for name, counts in scores.types.items()},
        "causes": count_causes(run.predictions),
        "confusion": [[*cell, count] for cell, count in confusion.items()],
        "history": [
            {
                key: metrics[key]
                for key in ("epoch", "loss", "precision", "recall", "f1")
                if metrics.get(key) is not None and math.isfinite(metrics[key])
            }
            for metrics in run.history
        ],
    }


def _encode_view(
    view: SentenceView, type_ids: Mapping[str, int], node_label_ids: dict[str, int]
) -> list[Any]:
    """Encode `view` as small integers, adding new node labels to `node_label_ids`.

    Returns:
        The entities, the flattened node table, the dropped proposals and the top labels.
        Scores are percentages, and -1 is a missing score or node.
    """
    entities = [
        [
            entity.start,
            entity.end,
            type_ids[gold],
            type_ids[predicted],
            OUTCOMES.index(entity.outcome),
            GOLD_FLAG * entity.is_gold + UNALIGNED_FLAG * entity.is_unaligned,
            -1 if entity.score is None else round(100 * entity.score),
            entity.node if entity.node in view.predicted_by_node else -1,
        ]
        for entity, (gold, predicted) in zip(
            view.outcomes, _get_confusion_cells(view.outcomes), strict=True
        )
    ]
    if (nodes := view.nodes) is None:
        return [entities, [], [], []]
    label_ids = [node_label_ids.setdefault(label, len(node_label_ids)) for label in nodes.labels]
    node_table = np.column_stack([nodes.depth, label_ids, nodes.is_added, nodes.head - nodes.start])
    dropped = [
        [node, type_ids[span.label], round(100 * span.score)]
        for node, spans in view.dropped_by_node.items()
        for span in spans
    ]
    return [entities, node_table.ravel().tolist(), dropped, _encode_top_labels(view, type_ids)]


def _encode_top_labels(view: SentenceView, type_ids: Mapping[str, int]) -> list[list[int]]:
    """Return `[type, percent, type, percent, ...]` for each node, descending and without zeros."""
    probabilities = view.prediction.probabilities
    if probabilities is None:
        return []
    columns = np.argsort(-probabilities, axis=1)[:, :TOP_LABEL_COUNT]
    percents = np.rint(100 * np.take_along_axis(probabilities, columns, axis=1)).astype(int)
    types = np.array([type_ids[label] for label in view.prediction.labels])[columns]
    rows = np.stack([types, percents], axis=2).reshape(len(columns), 2 * columns.shape[1]).tolist()
    nonzero_counts = (percents > 0).sum(1).tolist()
    return [row[: 2 * count] for row, count in zip(rows, nonzero_counts, strict=True)]
