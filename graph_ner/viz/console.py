"""Terminal output: a sentence with its tree, and the differences between two runs."""

from collections.abc import Container, Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from graph_ner.scoring.error_causes import CAUSES, EntityOutcome
from graph_ner.scoring.scores import score_predictions
from graph_ner.spans import Span
from graph_ner.trees.nodes import MISSING, Nodes
from graph_ner.utils.terminal import print_message, sanitize_text
from graph_ner.viz.highlight import get_type_style, highlight_text
from graph_ner.viz.results import (
    RunResults,
    count_errors,
    find_differing_sentences,
    find_exclusive_entities,
)
from graph_ner.viz.sentence_view import SentenceView, get_outcome_symbol

MAX_INDENT_GUIDES = 24  # further levels are replaced by their count, as "+N"
MAX_SPAN_TOKENS = 12  # a longer span is elided in the middle


def print_sentence(console: Console, view: SentenceView, sentence_index: int) -> None:
    """Print the highlighted text, the tree and the entity table of `view` to `console`.

    `sentence_index` is displayed in the heading.
    """
    console.print()
    console.print(_format_heading(view, sentence_index))
    console.print(_highlight_sentence(view))
    if view.nodes is not None:
        console.print()
        console.print(Text("\n").join(_format_tree_lines(view, view.nodes)), soft_wrap=True)
        if view.nodes.is_added.any():
            print_message(console, "* added by binarisation", "dim")
    if view.outcomes:
        console.print(_build_entity_table(view))


def print_differences(console: Console, left_run: RunResults, right_run: RunResults) -> None:
    """Print the sentences in which two runs differ to `console`, side by side, then a summary.

    Raises:
        GraphNerError: `left_run` and `right_run` have different sentences.
    """
    indices = find_differing_sentences(left_run, right_run)
    error_differences = []  # positive where `left_run` has fewer errors
    for index in indices:
        left, right = left_run.predictions[index], right_run.predictions[index]
        views = (
            SentenceView.from_prediction(left, left_run.has_gold),
            SentenceView.from_prediction(right, right_run.has_gold),
        )
        exclusive = find_exclusive_entities(left, right), find_exclusive_entities(right, left)
        table = Table(box=box.MINIMAL, expand=True, show_edge=False, pad_edge=False)
        for run in (left_run, right_run):
            table.add_column(Text(sanitize_text(run.name)), ratio=1, overflow="fold")
        table.add_row(*map(_highlight_sentence, views))
        table.add_row(*map(_format_exclusive_entities, views, exclusive))
        console.print()
        console.print(_format_heading(views[0], left_run.first_index + index))
        console.print(table)
        error_differences.append(count_errors(right) - count_errors(left))
    sentence_count = len(left_run.predictions)
    print_message(
        console, f"\nThe runs differ in {len(indices):,} of {sentence_count:,} sentences."
    )
    if not left_run.has_gold:
        return
    for run, sign in ((left_run, 1), (right_run, -1)):
        win_count = sum(sign * difference > 0 for difference in error_differences)
        f1 = score_predictions(run.predictions).total.f1
        print_message(
            console, f"{run.name}: fewer errors in {win_count:,}; F1 {f1:.2f} ({run.description})"
        )


def _format_heading(view: SentenceView, sentence_index: int) -> Text:
    document = view.prediction.sentence.document
    source = f"  {sanitize_text(document)}" if document else ""
    return Text.assemble((f"Sentence {sentence_index}", "bold"), (source, "dim"))


def _highlight_sentence(view: SentenceView) -> Text:
    text, offsets = view.prediction.sentence.get_text_offsets()
    spans = [
        Span(offsets[entity.start][0], offsets[entity.end - 1][1], entity.label)
        for entity in view.prediction.entities
    ]
    return highlight_text(text, spans, view.prediction.labels)


def _format_type(view: SentenceView, label: str) -> Text:
    return Text.assemble((sanitize_text(label), get_type_style(label, view.prediction.labels)))


def _format_outcome(entity: EntityOutcome) -> Text:
    symbol = get_outcome_symbol(entity)
    if entity.outcome not in CAUSES:
        return Text.assemble((symbol, "green"))
    suffix = " (ends inside a word)" if entity.is_unaligned else ""
    return Text.assemble((f"{symbol} {entity.outcome}{suffix}", "red"))


def _format_tokens(view: SentenceView, start: int, end: int) -> str:
    tokens = view.prediction.sentence.tokens[start:end]
    if len(tokens) > MAX_SPAN_TOKENS:
        tokens = (*tokens[: MAX_SPAN_TOKENS - 4], "…", *tokens[-3:])
    return sanitize_text(" ".join(" ".join(tokens).split()))


def _format_tree_lines(view: SentenceView, nodes: Nodes) -> Iterator[Text]:
    """Yield one line per node, except that the nodes of a unary chain are on one line."""
    guides: list[str] = []
    indent_levels: list[int] = []
    line = Text()
    is_only_child = ((nodes.left == MISSING) & (nodes.right == MISSING)).tolist()
    is_leaf, is_added = nodes.is_leaf.tolist(), nodes.is_added.tolist()
    for node, parent in enumerate(nodes.parent.tolist()):
        indent_levels.append(indent_levels[parent] + (not is_only_child[node]) if node else 0)
        if node and is_only_child[node]:
            line.append(" ─ ", "dim")
        elif node:
            yield line
            is_last = nodes.right[node] == MISSING
            del guides[indent_levels[node] - 1 :]
            omitted_count = max(len(guides) - MAX_INDENT_GUIDES, 0)
            indent = "".join(guides[omitted_count:]) + ("└ " if is_last else "├ ")
            line = Text.assemble((f"+{omitted_count} {indent}" if omitted_count else indent, "dim"))
            guides.append("  " if is_last else "│ ")
        label = sanitize_text(nodes.labels[node]) + "*" * is_added[node]
        line.append(label, "dim italic" if is_added[node] else "cyan")
        if is_leaf[node]:
            line.append(f" {_format_tokens(view, nodes.start[node], nodes.end[node])}", "bold")
        for entity in view.predicted_by_node.get(node, ()):
            type_and_score = _format_type(view, entity.label), f" {entity.score:.2f}"
            outcome = (" ", _format_outcome(entity)) if view.has_gold else ()
            line.append(Text.assemble(" [", *type_and_score, *outcome, "]"))
        for span in view.dropped_by_node.get(node, ()):
            line.append(f" [{sanitize_text(span.label)} {span.score:.2f}, dropped]", "dim")
    yield line


def _build_entity_table(view: SentenceView) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    has_gold = view.has_gold
    for header in ["words", *["gold"] * has_gold, "predicted", "score", *["outcome"] * has_gold]:
        table.add_column(header, overflow="fold")
    for entity in view.outcomes:
        label = _format_type(view, entity.label)
        table.add_row(
            Text(_format_tokens(view, entity.start, entity.end)),
            *[label if entity.is_gold else ""] * has_gold,
            *((label, f"{entity.score:.2f}") if entity.is_predicted else ("", "")),
            *[_format_outcome(entity)] * has_gold,
        )
    return table


def _format_exclusive_entities(
    view: SentenceView, exclusive_spans: Container[tuple[int, int, str]]
) -> Text:
    """Return one line, with its outcome, for each predicted entity in `exclusive_spans`."""
    return Text("\n").join(
        Text.assemble(
            f"+ {_format_tokens(view, entity.start, entity.end)} ",
            _format_type(view, entity.label),
            f" {entity.score:.2f} ",
            _format_outcome(entity),
        )
        for entity in view.outcomes
        if entity.is_predicted and entity[:3] in exclusive_spans
    )
