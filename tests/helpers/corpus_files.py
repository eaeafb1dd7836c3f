"""Helpers that write synthetic corpus files and read them back."""

import json

from graph_ner.config import DataOptions
from graph_ner.corpora.loading import load_corpus


def write_file(path, content, encoding="utf-8"):
    """Write `content` (text, bytes, or a list as JSON Lines) to `path`, and return `path`."""
    if isinstance(content, list):
        content = "".join(json.dumps(record) + "\n" for record in content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def load_splits(path, **options):
    """Load the existing splits at `path` with the data `options`, without holding out dev."""
    return load_corpus(DataOptions(data=str(path), **options), for_training=False)


def read_train_split(path, content, **options):
    """Write `content` to `path`, and return its sentences as read with the data `options`."""
    return load_splits(write_file(path, content), **options).splits["train"]


def list_entities(sentences):
    """Return the text and the type of each entity in `sentences`."""
    return [
        (" ".join(sentence.tokens[start:end]), label)
        for sentence in sentences
        for start, end, label in sentence.entities
    ]


def format_conllu(*rows):
    """Format one sentence from `rows`: literal lines, or (index, word, head, relation, MISC)."""
    lines = [
        row if isinstance(row, str) else "{}\t{}\t_\tX\tNN\t_\t{}\t{}\t_\t{}".format(*row)
        for row in rows
    ]
    return "\n".join(lines) + "\n\n"


def format_conll2012(name, words="Ada met Bo", *, auto=False):
    """Format the document `name`, with one sentence of three `words`.

    With `auto`, it has a different tree, different tags and incorrect entities.
    """
    tags = ("NN", "VBD", "NN") if auto else ("NNP", "VBD", "NNP")
    parses = ("(TOP(FRAG*", "*", "*))") if auto else ("(TOP(S(NP*)", "(VP*", "(NP*))))")
    entities = ("(ORG*", "*", "*)") if auto else ("(PERSON)", "*", "(PERSON)")
    columns = zip(words.split(), tags, parses, entities, strict=True)
    rows = [
        f"{name}  0  {index}  {word}  {tag}  {parse}  -  -  -  -  {entity}  (ARG0*)  -\n"
        for index, (word, tag, parse, entity) in enumerate(columns)
    ]
    return f"#begin document ({name}); part 000\n{''.join(rows)}\n#end document\n"
