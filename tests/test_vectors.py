import pickle
import shutil
from collections import Counter

import numpy as np
import pytest
import spacy
import torch

import graph_ner
from graph_ner.errors import GraphNerError
from graph_ner.graphs.lexicons import Lexicons, read_lexicon
from graph_ner.training.language import check_language
from graph_ner.vectors import load_vectors
from tests.helpers.samples import TINY_OPTIONS

ROWS = "the 1 0 0\n. . . 0 2 0\nTromsø 0 0 -1e0\n1815 1 1 1\n"


@pytest.mark.parametrize(
    "content",
    [ROWS, "4 3\n" + ROWS, "\ufeff4 3\r\n" + ROWS.replace("\n", " \r\n") + "\r\n"],
    ids=["glove", "word2vec", "bom-crlf-blanks"],
)
def test_text_formats_are_parsed_and_cached(tmp_path, content):
    (tmp_path / "v.txt").write_bytes(content.encode())
    for _ in ("parsed", "cached"):
        actual = load_vectors(str(tmp_path / "v.txt")).lookup(["The", ". . .", "Tromsø", "new"])
        assert (actual / actual[0, 0]).tolist() == [[1, 0, 0], [0, 2, 0], [0, 0, -1], [0, 0, 0]]


def test_changed_file_invalidates_the_cache(tmp_path):
    for sign in (1, -1):
        (tmp_path / "v.txt").write_text(f"a {sign} 0\n")
        assert np.sign(load_vectors(str(tmp_path / "v.txt")).lookup(["a"])[0, 0]) == sign


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ROWS + "short 1 2\n", r"v.txt:5: expected a word and 3 numbers"),
        (ROWS + "long 0.5 1 2 3\n", r"v.txt:5"),
        (ROWS + "bad 1 nan 3\n", r"v.txt:5"),
        ("9 3\n" + ROWS, "truncated"),
        ("just words\n", "v.txt:1"),
        ("", "0 vectors"),
    ],
)
def test_malformed_vectors_are_rejected(tmp_path, content, cause):
    (tmp_path / "v.txt").write_text(content, encoding="utf-8")
    with pytest.raises(GraphNerError, match=cause):
        load_vectors(str(tmp_path / "v.txt"))


def test_spacy_vectors_load_with_their_language(tmp_path):
    nlp = spacy.blank("de")
    for word, vector in {"Haus": [1, 0], "und": [0, 3]}.items():
        nlp.vocab.set_vector(word, np.array(vector * 20, dtype="f"))
    nlp.to_disk(tmp_path)
    vectors = load_vectors(str(tmp_path))
    actual = vectors.lookup(["Haus", "Und", "nie"])[:, :2]
    np.testing.assert_allclose(actual / actual[0, 0], [[1, 0], [0, 3], [0, 0]], rtol=1e-6)
    with pytest.raises(GraphNerError, match="--lang de"):
        check_language(Counter(["Haus"]), "en", vectors)
    with pytest.raises(GraphNerError, match="spacy download xx_core_none_lg"):
        load_vectors("xx_core_none_lg")


def test_corpus_in_another_language_is_rejected():
    words = Counter(40 * ["Der", "Zug", "ist", "mit", "uns", "nach", "Ulm", "gefahren"])
    check_language(words, "de", None)
    with pytest.raises(GraphNerError, match="--lang de"):
        check_language(words, "en", None)


def test_unseen_words_use_pretrained_vectors_and_changed_vectors_are_rejected(
    tmp_path, small_corpus
):
    path = tmp_path / "v.txt"
    path.write_text(ROWS, encoding="utf-8")
    graph_ner.train(data=small_corpus, out=tmp_path / "run", **TINY_OPTIONS | {"vectors": path})
    embedding = graph_ner.load(tmp_path / "run").model.words.parts[0]
    assert embedding.vocabulary.get_word_id(". . .") == 0
    with torch.no_grad():
        pretrained, out_of_vocabulary = embedding([". . .", "zzyzx"])
    np.testing.assert_allclose(
        pretrained - out_of_vocabulary, embedding.vectors.lookup([". . ."])[0], atol=1e-6
    )

    shutil.move(path, tmp_path / "moved.txt")
    with pytest.raises(GraphNerError, match="needs the vectors"):
        graph_ner.load(tmp_path / "run")
    assert graph_ner.load(tmp_path / "run", vectors=tmp_path / "moved.txt").types
    path.write_text(ROWS.replace("2", "3"), encoding="utf-8")
    with pytest.raises(GraphNerError, match="differs from the vectors"):
        graph_ner.load(tmp_path / "run")


def test_lexicon_matching_ignores_case_and_tokenization(tmp_path):
    (tmp_path / "l.txt").write_bytes("\ufeffCoca-Cola \r\n\r\nnew york\r\n".encode())
    lexicons = Lexicons({"none": ["x"], "names": read_lexicon(tmp_path / "l.txt", "utf-8")})
    tokens = ["COCA", "-", "Cola", "of", "New", "York"]
    assert lexicons.find_matches(tokens) == [(0, 3, 1), (4, 6, 1)]


@pytest.mark.parametrize("source_format", ["text", "spacy"])
def test_pickle_stores_the_source_and_verifies_the_fingerprint(
    tmp_path, monkeypatch, source_format
):
    def save_vectors(seed):
        vector = np.random.default_rng(seed).random(2000, dtype="f")
        if source_format == "text":
            (tmp_path / "vectors").write_text(" ".join(["ada", *map(str, vector)]))
        else:
            nlp = spacy.blank("xx")
            nlp.vocab.set_vector("ada", vector)
            nlp.to_disk(tmp_path / "vectors")

    save_vectors(seed=0)
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path)
        vectors = load_vectors("vectors")
    data = pickle.dumps(vectors)
    assert len(data) < 1000
    np.testing.assert_array_equal(pickle.loads(data).lookup(["ada"]), vectors.lookup(["ada"]))
    save_vectors(seed=1)
    with pytest.raises(GraphNerError, match="differs from the vectors that were pickled"):
        pickle.loads(data)
