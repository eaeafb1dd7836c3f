"""Fill the OntoNotes skeletons with sampled words, so that the word layers have a realistic cost.

    python -m benchmarks.skeletons --source SKELETONS --out data/sampled

The words are the 50,000 most frequent of `en_core_web_lg`, drawn from a Zipf distribution. They
are independent of the entities, so the result is for measuring time and memory only.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
import spacy

VOCABULARY_SIZE = 50_000


def fill_skeletons(source: Path, out: Path) -> None:
    """Write each `*_skel` file under `source` as a `*_conll` file under `out`."""
    vocab = spacy.load("en_core_web_lg", enable=["tok2vec"]).vocab
    entries = (vocab.strings[key] for key in vocab.vectors.key2row)
    frequent_words = itertools.islice(filter(str.isalnum, entries), VOCABULARY_SIZE)
    words = np.array(list(frequent_words), dtype=object)
    weights = 1 / np.arange(1, VOCABULARY_SIZE + 1)
    for path in sorted(source.rglob("*_skel")):
        prefix, *segments = path.read_text().split("[WORD]")
        # Seeded by the document's name, so that its gold and auto files get the same words.
        generator = np.random.default_rng(list(path.stem.encode()))
        sampled_words = generator.choice(words, len(segments), p=weights / weights.sum())
        output_path = out / str(path.relative_to(source)).replace("_skel", "_conll")
        output_path.parent.mkdir(parents=True, exist_ok=True)
        text = prefix + "".join(map(str.__add__, sampled_words, segments))
        output_path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, required=True, help="the skeleton directory")
    parser.add_argument("--out", type=Path, required=True, help="the output directory")
    fill_skeletons(**vars(parser.parse_args()))
