"""Loading `--encoder` checkpoints: tokenizers, architectures, limits, weights and revisions."""

from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.nn.functional import layer_norm

from graph_ner.errors import GraphNerError
from graph_ner.models.embeddings.frozen import compute_frozen_features
from graph_ner.models.embeddings.pretrained import PretrainedEncoder
from graph_ner.models.embeddings.subwords import PROBE_TEXT, SubwordTokenizer
from graph_ner.sentence import Sentence
from tests.helpers.samples import create_untrained_model, load_sample
from tests.helpers.tiny_encoders import save_encoder, transformers

tokenizers = pytest.importorskip("tokenizers")

WORDS = ["Bo", "visited", "the", "Tromsø", ",", "1815"]
ARCHITECTURES = {
    "albert": {},
    "bart": {"decoder_layers": 1, "decoder_attention_heads": 2, "decoder_ffn_dim": 16},
    "deberta-v2": {},
    "electra": {},
    "funnel": {
        "num_hidden_layers": None,
        "block_sizes": [1, 1, 1],
        "architectures": ["FunnelModel"],
    },
    "gpt2": {},
    "layoutlm": {},
    "longformer": {"attention_window": 8},
    "mpnet": {},
    "squeezebert": {"embedding_size": 16},
    "t5": {"max_position_embeddings": None},
    "xlnet": {"max_position_embeddings": None, "d_head": 8},
}


def train_tokenizer(pre_tokenizer=None):
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unk>"))
    if pre_tokenizer:
        backend.pre_tokenizer = pre_tokenizer
    trainer = tokenizers.trainers.BpeTrainer(special_tokens=["<unk>"], show_progress=False)
    backend.train_from_iterator([PROBE_TEXT, " ".join(WORDS), *WORDS], trainer)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, unk_token="<unk>")


def train_byte_level_tokenizer():
    """Like ModernBERT's, it ignores `add_prefix_space=True` when it is loaded."""
    steps = [tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)]
    return train_tokenizer(pre_tokenizer=tokenizers.pre_tokenizers.Sequence(steps))


def edit_weights(directory, edit):
    path = Path(directory) / "model.safetensors"
    save_file(edit(load_file(path)), path, {"format": "pt"})


@pytest.mark.parametrize(
    "build_tokenizer",
    [
        train_byte_level_tokenizer,
        lambda: train_tokenizer(tokenizers.pre_tokenizers.Metaspace()),
        lambda: train_tokenizer(tokenizers.pre_tokenizers.Metaspace(prepend_scheme="first")),
        lambda: train_tokenizer(tokenizers.pre_tokenizers.Metaspace(prepend_scheme="never")),
        lambda: train_tokenizer(tokenizers.pre_tokenizers.BertPreTokenizer()),
        lambda: transformers.ByT5Tokenizer(),
    ],
    ids=["byte-level", "metaspace", "metaspace-first", "metaspace-never", "bert", "bytes"],
)
def test_subwords_equal_those_of_running_text(build_tokenizer):
    tokenizer = build_tokenizer()
    subwords = SubwordTokenizer(tokenizer, option="--encoder test", preprocessing_version=2)
    actual = tokenizer.encode("the", add_special_tokens=False)
    for word in WORDS[:4]:
        actual += subwords.encode_words(WORDS)[word]
    expected = tokenizer.encode(" ".join(["the", *WORDS[:4]]), add_special_tokens=False)
    assert actual == expected


def test_tokenizer_that_merges_across_words_is_rejected():
    with pytest.raises(GraphNerError, match=r"--encoder test: .* different sub-words for running"):
        SubwordTokenizer(train_tokenizer(), option="--encoder test", preprocessing_version=2)


def test_preprocessing_version_1_keeps_its_subwords_and_cache_entries(tmp_path):
    directory = save_encoder(tmp_path, tokenizer=train_byte_level_tokenizer(), vocab_size=300)
    sentences, results = [Sentence(tuple(WORDS))], []
    for version, expected in ((1, "visited"), (2, "Ġvisited")):
        options = {"model": "brnn-plus", "encoder": directory, "preprocessing_version": version}
        tokens = create_untrained_model(load_sample()[:5], **options).tokens
        [encoder] = tokens.frozen
        ids = encoder.subwords.encode_words(["visited"])["visited"]
        assert encoder.tokenizer.convert_ids_to_tokens(ids) == [expected]
        cached = compute_frozen_features(encoder, sentences, cache_key=tokens.encoder_fingerprint)
        np.testing.assert_array_equal(cached, compute_frozen_features(encoder, sentences))
        results.append(tokens.encoder_fingerprint)
    assert results[0] == results[1]


def test_directory_without_tokenizer_files_is_rejected(tmp_path):
    save_encoder(tmp_path)
    for path in [*tmp_path.glob("tokenizer*"), *tmp_path.glob("vocab*")]:
        path.unlink()
    with pytest.raises(GraphNerError, match="--encoder"):
        PretrainedEncoder(str(tmp_path), frozen=True)


@pytest.mark.parametrize("model_type", ARCHITECTURES)
def test_architecture_encodes_frozen_and_fine_tuned(tmp_path, model_type):
    directory = save_encoder(tmp_path, model_type, **ARCHITECTURES[model_type])
    for frozen in (True, False):
        encoder = PretrainedEncoder(directory, frozen=frozen)
        vectors = encoder([["abcde", "abc"], ["abcd", "ab"], ["a"], ["word"] * 100])
        assert vectors.shape == (105, encoder.size)
        torch.testing.assert_close(vectors[2:4], encoder([["abcd", "ab"]]), atol=1e-4, rtol=1e-4)
    vectors[:, 0].sum().backward()
    assert any(p.grad is not None and p.grad.any() for p in encoder.parameters())


@pytest.mark.parametrize(
    ("position_count", "max_length", "expected_window"),
    [(None, 1e30, 382), (-1, -1, 382), (10**9, 20, 18), (5, 512, 1), (4, 512, None), (40, 1, None)],
)
def test_window_size(tmp_path, position_count, max_length, expected_window):
    tokenizer = transformers.AutoTokenizer.from_pretrained(save_encoder(tmp_path))
    tokenizer.model_max_length = max_length
    save_encoder(tmp_path, "t5", tokenizer=tokenizer, max_position_embeddings=position_count)
    if expected_window is None:
        with pytest.raises(GraphNerError, match="leave no position for text"):
            PretrainedEncoder(str(tmp_path), frozen=True)
        return
    encoder = PretrainedEncoder(str(tmp_path), frozen=True)
    assert encoder.window_size == expected_window
    assert encoder([["word"] * 100]).abs().sum(1).min() > 0


def test_output_beyond_float16_is_cached_without_overflow(tmp_path):
    edit_weights(
        save_encoder(tmp_path),
        lambda w: {
            key: value * 1e6 if key.endswith("0.output.LayerNorm.weight") else value
            for key, value in w.items()
        },
    )
    encoder = PretrainedEncoder(str(tmp_path), frozen=True)
    exact = encoder([WORDS])
    [cached] = compute_frozen_features(encoder, [Sentence(tuple(WORDS))], cache_key="overflow")
    assert exact.abs().max() > 1e5
    assert cached.dtype == np.float16
    normalized = layer_norm(torch.tensor(cached).float(), [16])
    torch.testing.assert_close(normalized, layer_norm(exact, [16]), atol=5e-3, rtol=0)


@pytest.mark.parametrize("frozen", [True, False])
def test_non_finite_output_names_the_encoder(tmp_path, frozen):
    edit_weights(save_encoder(tmp_path), lambda w: {k: v * torch.nan for k, v in w.items()})
    with pytest.raises(GraphNerError, match=f"--encoder {tmp_path}: its output has NaN"):
        PretrainedEncoder(str(tmp_path), frozen=frozen)([WORDS])


@pytest.mark.parametrize(
    ("model_type", "missing_key"), [("albert", "pooler"), ("xlnet", "mask_emb")]
)
def test_fingerprint_ignores_unused_random_weights(tmp_path, model_type, missing_key):
    directory = save_encoder(tmp_path, model_type, **ARCHITECTURES[model_type])
    edit_weights(directory, lambda w: {k: v for k, v in w.items() if missing_key not in k})
    first, second = (PretrainedEncoder(directory, frozen=True) for _ in range(2))
    assert first.compute_fingerprint() == second.compute_fingerprint()


def test_missing_weights_that_affect_the_output_are_rejected(tmp_path):
    edit_weights(save_encoder(tmp_path), lambda w: {k: v for k, v in w.items() if "query" not in k})
    with pytest.raises(GraphNerError, match=r"no weights for encoder.layer.0.attention.self.query"):
        PretrainedEncoder(str(tmp_path), frozen=True)


def test_hub_revision_is_resolved_and_loaded(tmp_path, monkeypatch):
    repository = tmp_path / "models--test--encoder"
    old_commit, new_commit = "a" * 40, "b" * 40
    directories = {
        commit: save_encoder(repository / "snapshots" / commit, seed=seed)
        for seed, commit in enumerate((old_commit, new_commit))
    }
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(new_commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    def load_tokens(name, revision):
        options = {"model": "brnn-plus", "encoder": name, "encoder_revision": revision}
        return create_untrained_model(load_sample()[:5], **options).tokens

    for revision, expected_commit in ((None, new_commit), (old_commit, old_commit)):
        from_hub = load_tokens("test/encoder", revision)
        local = load_tokens(directories[expected_commit], "ignored")
        assert (from_hub.encoder_revision, local.encoder_revision) == (expected_commit, None)
        assert from_hub.encoder_fingerprint == local.encoder_fingerprint
    with pytest.raises(GraphNerError, match="--encoder test/encoder --encoder-revision v9: "):
        load_tokens("test/encoder", "v9")
