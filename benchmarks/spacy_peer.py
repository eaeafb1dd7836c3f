"""Train the spaCy baseline of `benchmarks.against_spacy`.

    python -m benchmarks.spacy_peer --data data/wnut17 --out runs/spacy

The pipeline is spaCy's NER alone, with its efficiency config and static vectors, on one thread.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import spacy
from spacy.cli.init_config import init_config
from spacy.tokens import Doc, DocBin
from spacy.tokens import Span as SpacySpan
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy.vocab import Vocab
from threadpoolctl import threadpool_limits

from graph_ner.config import DataOptions
from graph_ner.corpora.loading import load_corpus
from graph_ner.sentence import Sentence
from graph_ner.spans import select_flat_spans

LEARNING_CURVE_FILE = "curve.json"


def to_doc(vocab: Vocab, sentence: Sentence) -> Doc:
    """Convert `sentence`, without the nested entities that `Doc.ents` cannot hold."""
    doc = Doc(vocab, words=list(sentence.tokens))
    doc.ents = [SpacySpan(doc, *span) for span in select_flat_spans(sentence.entities)]
    return doc


def train_peer(data: str, out: Path, vectors: str, seed: int) -> None:
    """Train until spaCy's early stopping.

    Args:
        data: The corpus.
        out: A new directory for `model-best` and for `LEARNING_CURVE_FILE`, which lists the CPU
            seconds and the dev F1 of each evaluation.
        vectors: The spaCy package or directory with the static vectors.
        seed: spaCy's random seed.
    """
    threadpool_limits(1)
    out.mkdir(parents=True)
    config = init_config(lang="en", pipeline=["ner"], optimize="efficiency", silent=True)
    for split, sentences in load_corpus(DataOptions(data=data), ("train", "dev")).splits.items():
        config["paths"][split] = str(out / f"{split}.spacy")
        docs = (to_doc(Vocab(), sentence) for sentence in sentences)
        DocBin(docs=docs).to_disk(config["paths"][split])
        # Gold tokens and sentences, as in graph-ner's training.
        config["corpora"][split]["gold_preproc"] = True
    config["paths"]["vectors"] = vectors
    config["components"]["tok2vec"]["model"]["embed"]["include_static_vectors"] = True
    config["system"]["seed"] = seed
    config["training"]["logger"] = {"@loggers": "curve"}
    curve: list[dict[str, float]] = []
    start_time = time.process_time()

    def log_step(step: dict[str, Any] | None) -> None:
        if step is not None:
            curve.append({"seconds": time.process_time() - start_time, "f1": 100 * step["score"]})
            print(curve[-1], flush=True)

    spacy.registry.loggers.register("curve", func=lambda: lambda *_: (log_step, lambda: None))
    train(init_nlp(config), out)
    (out / LEARNING_CURVE_FILE).write_text(json.dumps(curve))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="the corpus")
    parser.add_argument("--out", type=Path, required=True, help="a new output directory")
    parser.add_argument("--vectors", default="en_core_web_lg", help="a spaCy package or directory")
    parser.add_argument("--seed", type=int, default=0)
    train_peer(**vars(parser.parse_args()))
