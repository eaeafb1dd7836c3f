"""Print corpus statistics, with coverage: the percentage of entities that are tree nodes."""

import argparse
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from rich.table import Table
from rich.text import Text

from graph_ner.cli.arguments import add_options, get_explicit_options
from graph_ner.config import DataOptions
from graph_ner.corpora.corpus import Corpus
from graph_ner.corpora.loading import load_corpus
from graph_ner.corpora.summary import count_types, describe_split_overlap
from graph_ner.inference.tree_resolver import TreeResolver, describe_ontonotes_overlap
from graph_ner.sentence import Sentence, count_tokens
from graph_ner.utils.terminal import create_console, print_message, sanitize_text

EXAMPLE_COUNT = 3
MAX_PRINTED_TOKENS = 40
MAX_PRINTED_CHARACTERS = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `--mode stats` to `parser`."""
    add_options(parser, DataOptions)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> None:
    """Print the statistics of each split of the corpus that `arguments` names."""
    options = DataOptions.parse(get_explicit_options(arguments, DataOptions))
    corpus = load_corpus(options, for_training=False)
    if options.trees:
        _apply_trees(corpus, options.trees, options.lang)
    notes = [*corpus.notes, *describe_split_overlap(corpus)]
    if corpus.trees is None:
        notes.append(
            f"{corpus.name} has no trees, so there is no coverage. Training would parse it with "
            "spaCy; to measure those trees, add --trees spacy"
        )
    if "dev" not in corpus.splits and "train" in corpus.splits:
        notes.append("there is no dev split, so training would hold out 10% of train")
    type_counts = count_types(corpus)
    split_stats = {
        split: _compute_split_stats(sentences, type_counts[split])
        for split, sentences in corpus.splits.items()
    }
    for note in notes:
        print_message(create_console(stderr=True), note, "yellow")
    if arguments.json:
        report = {"data": corpus.name, "trees": corpus.trees, **split_stats, "notes": notes}
        print(json.dumps(report, indent=2))
        return
    console = create_console()
    print_message(console, f"{corpus.name}; trees: {corpus.trees or 'none'}", "bold")
    console.print(_build_split_table(split_stats))
    console.print(_build_type_table(type_counts))
    for split, sentences in corpus.splits.items():
        print_message(console, f"\n{split}, first sentences as read:", "bold")
        for sentence in sentences[:EXAMPLE_COUNT]:
            print_message(console, _format_example(sentence))


def _format_example(sentence: Sentence) -> str:
    """Return the tokens on one line, followed by one line per entity."""
    tokens = [_format_token(token) for token in sentence.tokens[:MAX_PRINTED_TOKENS]]
    lines = ["  " + " ".join(tokens) + " …" * (len(tokens) < len(sentence.tokens))]
    lines += [
        f"    {_format_token(label)}: {' '.join(tokens[start:end])}" + " …" * (end > len(tokens))
        for start, end, label in sentence.entities
        if start < len(tokens)
    ]
    return "\n".join(lines)


def _format_token(token: str) -> str:
    """Quote a token with whitespace or invisible characters, so that its boundaries show."""
    if len(token) > MAX_PRINTED_CHARACTERS:
        token = token[:MAX_PRINTED_CHARACTERS] + "…"
    return token if token and token.isprintable() and " " not in token else repr(token)


def _apply_trees(corpus: Corpus, source: str, lang: str) -> None:
    provider = TreeResolver(lang).resolve(source, corpus)
    corpus.notes += describe_ontonotes_overlap(source, corpus)
    corpus.splits = {
        name: provider.apply(split, cache=True) for name, split in corpus.splits.items()
    }
    corpus.trees = provider.name


def _compute_split_stats(
    sentences: Sequence[Sentence], type_counts: Counter[str]
) -> dict[str, Any]:
    return {
        "sentences": len(sentences),
        "tokens": count_tokens(sentences),
        "entities": type_counts.total(),
        "coverage_raw": _compute_coverage(sentences, binarize=False),
        "coverage_binarized": _compute_coverage(sentences, binarize=True),
        "types": dict(type_counts.most_common()),
        "examples": [
            {"tokens": sentence.tokens, "entities": [span._asdict() for span in sentence.entities]}
            for sentence in sentences[:EXAMPLE_COUNT]
        ],
    }


def _compute_coverage(sentences: Sequence[Sentence], *, binarize: bool) -> float | None:
    """Return a percentage, or None if there are no entities or a sentence has no tree."""
    from graph_ner.scoring.coverage import compute_node_coverage
    from graph_ner.trees.nodes import build_forest_nodes

    annotated = [sentence for sentence in sentences if sentence.entities or sentence.unaligned]
    if not annotated or not all(sentence.tree for sentence in sentences):
        return None
    trees = [sentence.tree for sentence in annotated if sentence.tree]
    forest = build_forest_nodes(trees, binarize=binarize)
    return compute_node_coverage(zip(annotated, forest, strict=True))


def _create_table(first_heading: str, headings: Sequence[str]) -> Table:
    table = Table(first_heading, box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, justify="right")
    return table


def _build_split_table(split_stats: Mapping[str, Mapping[str, Any]]) -> Table:
    count_keys = ("sentences", "tokens", "entities")
    coverage_keys = ("coverage_raw", "coverage_binarized")
    table = _create_table("split", [*count_keys, "coverage", "binarised"])
    for split, row in split_stats.items():
        table.add_row(
            split,
            *(f"{row[key]:,}" for key in count_keys),
            *("–" if row[key] is None else f"{row[key]:.2f}" for key in coverage_keys),
        )
    return table


def _build_type_table(type_counts: Mapping[str, Counter[str]]) -> Table:
    table = _create_table("\ntype", [f"\n{split}" for split in type_counts])
    for label, _ in sum(type_counts.values(), Counter()).most_common():
        table.add_row(
            Text(sanitize_text(label)), *(f"{counts[label]:,}" for counts in type_counts.values())
        )
    return table
