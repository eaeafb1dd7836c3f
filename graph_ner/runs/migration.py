"""Converting a parser of format 1, so that a new run can hold it without its training words."""

import torch

from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.graphs.word_hashing import hash_word, hash_word_counts
from graph_ner.models.embeddings.words import CharacterCnn, WordEmbedding
from graph_ner.models.parser import Parser
from graph_ner.vectors import Vectors


@torch.no_grad()
def hash_parser_words(parser: Parser, vectors: Vectors | None) -> Parser:
    """Return a parser with a hashed vocabulary that computes the same scores, up to rounding.

    Args:
        parser: It is not modified, and is returned if its words are already hashed.
        vectors: Its word vectors.
    """
    vocabulary = parser.vocabulary
    if vocabulary.word_salt is not None:
        return parser
    hash_counts, salt = hash_word_counts(vocabulary.word_counts)
    # In reverse, so that the more frequent of two colliding words keeps its row.
    old_rows = {
        hash_word(word, salt): vocabulary.get_word_id(word)
        for word in reversed(vocabulary.word_counts)
    }
    weights = {name: tensor.clone() for name, tensor in parser.state_dict().items()}
    for name, module in parser.named_modules():
        if isinstance(module, WordEmbedding):
            rows = [0, *(old_rows[word_hash] for word_hash in hash_counts)]
            weights[f"{name}.learned.weight"] = module.learned.weight[rows]
        elif isinstance(module, CharacterCnn):
            # Format 1 centres on training words, so their constant offset moves into the bias.
            uncentered = CharacterCnn(vocabulary=vocabulary, centered=False).to(parser.device)
            uncentered.load_state_dict(module.state_dict())
            offset = uncentered(module.centering_words).mean(dim=0)
            projection = weights["tokens.from_words.weight"][:, -module.size :]
            weights["tokens.from_words.bias"] -= projection @ offset
    fields = {"word_counts": hash_counts, "word_salt": salt, "pseudo_words": []}
    converted = Parser(
        config=parser.config,
        vocabulary=Vocabulary(**vocabulary.model_dump() | fields),
        vectors=vectors,
    )
    converted.load_state_dict(weights)
    return converted.to(parser.device).eval()
