"""`--encoder`, on a tiny BERT with random weights."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import graph_ner
from graph_ner.errors import GraphNerError
from graph_ner.models.embeddings.frozen import compute_frozen_features
from graph_ner.models.embeddings.pretrained import PretrainedEncoder
from graph_ner.models.products import use_precision
from graph_ner.sentence import Sentence
from tests.helpers.samples import TINY_OPTIONS
from tests.helpers.tiny_encoders import save_encoder


def save_bert(directory, seed=0, layers=1):
    return save_encoder(directory, seed=seed, num_hidden_layers=layers)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return save_bert(tmp_path_factory.mktemp("bert"))


def test_token_vector_is_the_mean_of_its_subwords(bert):
    encoder = PretrainedEncoder(bert, frozen=False).eval()
    states = encoder.network(**encoder.tokenizer("ab c", return_tensors="pt")).last_hidden_state[0]
    vectors = encoder([["longer", "text", "\u200b"], ["ab", "c"]])
    torch.testing.assert_close(vectors[3:], torch.stack([states[1:3].mean(0), states[3]]))
    assert vectors.isfinite().all()


def test_windows_output_each_subword_of_a_long_text_once(bert):
    encoder = PretrainedEncoder(bert, frozen=True).eval()
    windows = list(encoder._split_windows(list(range(500)), 0))
    assert [p for w in windows for p in w.subword_ids[w.start : w.end]] == list(range(500))
    assert max(len(window.subword_ids) for window in windows) <= 40
    assert encoder([["word"] * 300]).abs().sum(1).min() > 0


def test_context_comes_from_the_same_document_only(bert):
    encoder = PretrainedEncoder(bert, frozen=True).eval()

    def encode_first(next_word, document):
        sentences = [Sentence(("ada",), document="a"), Sentence((next_word,), document=document)]
        return compute_frozen_features(encoder, sentences, cache_key="test")[0]

    assert not np.array_equal(encode_first("left", "a"), encode_first("stays", "a"))
    np.testing.assert_allclose(encode_first("left", "b"), encode_first("stays", "b"), atol=2e-3)


def test_feature_cache_is_keyed_by_precision(bert):
    encoder, sentences = PretrainedEncoder(bert, frozen=True).eval(), [Sentence(("ada", "left"))]

    def compute_features(precision, cache_key):
        with use_precision(precision):
            return compute_frozen_features(encoder, sentences, cache_key=cache_key)[0]

    rounded, exact = compute_features("bf16", "precisions"), compute_features("fp32", "precisions")
    assert np.array_equal(exact, compute_features("fp32", None))
    assert not np.array_equal(rounded, exact)
    np.testing.assert_allclose(rounded, exact, atol=0.05)


def test_fine_tuning_freezes_the_lowest_third(tmp_path):
    encoder = PretrainedEncoder(save_bert(tmp_path, layers=3), frozen=False)
    encoder([["ab", "c"]]).square().sum().backward()
    changed = {name[:15] for name, p in encoder.network.named_parameters() if p.grad is not None}
    assert changed == {"encoder.layer.1", "encoder.layer.2"}


@pytest.mark.parametrize("fine_tune", [False, True])
def test_training_and_reloading(small_corpus, tmp_path, fine_tune):
    directory = save_bert(tmp_path / "bert")
    options = TINY_OPTIONS | {
        "model": "brnn-plus",
        "encoder": directory,
        "fine_tune": fine_tune,
        "epochs": 1,
    }
    tagger = graph_ner.train(data=small_corpus, out=tmp_path / "run", **options)
    tokens = tagger.model.tokens
    encoder = tokens.tuned or tokens.frozen[0]
    assert (encoder.compute_fingerprint() != tokens.encoder_fingerprint) == fine_tune
    assert tokens.encoder_revision is None
    pickled_before_use = pickle.dumps(tagger)
    (sentence,) = tagger("word " * 200).sentences
    assert sentence.nodes.is_leaf.sum() == 200
    for data in (pickled_before_use, pickle.dumps(tagger)):
        (restored,) = pickle.loads(data)("word " * 200).sentences
        np.testing.assert_array_equal(restored.probabilities, sentence.probabilities)
    save_bert(directory, seed=1)
    with pytest.raises(GraphNerError, match="differs from the encoder that was pickled"):
        pickle.loads(pickled_before_use)
    with pytest.raises(GraphNerError, match="differs from the encoder"):
        graph_ner.load(tmp_path / "run")


def test_threads_share_an_encoder(bert):
    encoder = PretrainedEncoder(bert, frozen=True)
    inputs = [[Sentence(("ab", "[SEP]", "c" * length) * 20)] for length in range(1, 17)]
    with ThreadPoolExecutor(8) as pool:
        actual = list(
            pool.map(lambda sentences: compute_frozen_features(encoder, sentences), inputs)
        )
    np.testing.assert_array_equal(actual, [compute_frozen_features(encoder, s) for s in inputs])
