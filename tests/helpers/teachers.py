"""Unlabelled text and rule-based teachers, for tests of students."""

import spacy
import torch

from graph_ner.runs.tensors import load_tensors
from graph_ner.text.tokenization import join_tokens
from tests.helpers.samples import TINY_OPTIONS, load_sample

STUDENT_OPTIONS = {name: value for name, value in TINY_OPTIONS.items() if name != "parser"}
RULES = {"Ada": "PER", "Grace": "PER", "Ulm": "LOC", "Oslo": "LOC"}


def write_sample_text(path, start=100, stop=220):
    """Write the sample's training sentences from `start` to `stop`, three to a line."""
    texts = [join_tokens(s.tokens, attach_punctuation=True) for s in load_sample()[start:stop]]
    lines = (" ".join(texts[index : index + 3]) for index in range(0, len(texts), 3))
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def write_rule_text(path, line_count=120):
    """Write distinct sentences that name the words of `RULES`."""
    people, places = ["Ada", "Grace"], ["Ulm", "Oslo"]
    lines = (
        f"{people[index % 2]} sold {index} maps in {places[index // 2 % 2]}."
        for index in range(line_count)
    )
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def save_spacy_teacher(directory, rules=RULES):
    """Save a pipeline with an untrained parser and an entity ruler. Return `spacy:DIRECTORY`."""
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("parser").add_label("nsubj")
    nlp.initialize()
    nlp.add_pipe("entity_ruler").add_patterns(
        [{"label": label, "pattern": word} for word, label in rules.items()]
    )
    nlp.to_disk(directory)
    return f"spacy:{directory}"


def assert_same_weights(first_run, second_run):
    first, second = (load_tensors(run / "model.safetensors")[0] for run in (first_run, second_run))
    torch.testing.assert_close(first, second, atol=0, rtol=0)
