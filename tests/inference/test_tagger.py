import gc
import itertools
import json
import re
import shutil

import pytest

import graph_ner
from graph_ner import GraphNerError
from graph_ner.inference import tagger as tagger_module
from graph_ner.inference.evaluation import evaluate_raw, evaluate_split, load_split
from graph_ner.limits import MAX_SENTENCE_TOKENS
from graph_ner.prediction import Prediction
from graph_ner.spans import ScoredSpan
from tests.helpers.nested_corpus import NESTED, TEXT, train_nested_run
from tests.helpers.samples import TINY_OPTIONS, load_sample


@pytest.fixture(scope="module")
def tagger(tiny_run):
    return graph_ner.load(tiny_run, precision="fp32")


@pytest.fixture(scope="module")
def nested_tagger(tmp_path_factory):
    return graph_ner.load(train_nested_run(tmp_path_factory.getbasetemp()), precision="fp32")


def list_entities(tagged):
    return [(entity.text, entity.label) for entity in tagged.entities]


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("Ada left Oslo", 9),
        ("   Ada  left   Oslo ", 15),
        ("Ada\u00a0left\u00a0Oslo", 9),
        ("\ufeffAda left\r\nOslo\r\n", 11),
        ("\x1b[01;31m\x1b[KAda\x1b[m left Oslo", 23),
        ("Ada left \u200c Oslo\u200b", 11),
        ("❤\ufe0f 😀\n\nAda left Oslo", 15),
        ("می\u200cروم \ud83d\n\nAda\tleft Oslo", 19),
    ],
)
def test_offsets_count_characters_of_the_text_as_given(nested_tagger, text, start):
    tagged = nested_tagger(text)
    assert tagged.text == text
    assert all(text[e.start_char : e.end_char] == e.text for e in tagged.entities)
    assert list_entities(tagged)[-2:] == [("Ada", "PER"), ("Oslo", "LOC")]
    assert tagged.spans[-1] == (start, start + 4, "LOC")


def test_a_repeated_name_is_found_at_each_offset(nested_tagger):
    tagged = nested_tagger("Bo left Ulm. Bo left Ulm")
    assert [span[:2] for span in tagged.spans] == [(0, 2), (8, 11), (13, 15), (21, 24)]
    assert tagged.starts == [0, 13]


def test_nested_entities_come_outer_first(nested_tagger):
    assert (
        list_entities(nested_tagger(TEXT)) == list_entities(nested_tagger(TEXT.split())) == NESTED
    )


@pytest.mark.parametrize("empty", ["", " \n\n\t", "\ufeff", []])
def test_empty_input_has_no_entities(tagger, empty):
    tagged = tagger(empty)
    assert tagged.to_dict()["entities"] == []
    assert "<mark" not in tagged._repr_html_()
    assert len(tagged.to_networkx()) == 0


def test_unusual_tokens_keep_their_indices(tagger):
    tokens = ["", "\n", "\ufeff", "San Remo", "\ud83d", "x" * 5000, "London"]
    [sentence_result] = tagger(tokens).sentences
    assert sentence_result.sentence.tokens == tuple(tokens)
    assert sentence_result.nodes.is_leaf.sum() == len(tokens)


def test_an_empty_token_is_no_entity(nested_tagger, monkeypatch):
    def predict_every_token(model, sentences, cache):
        spans = [ScoredSpan(n, n + 1, "PER", 1.0) for n in range(3)]
        return [Prediction(sentence, spans, spans, ()) for sentence in sentences]

    monkeypatch.setattr("graph_ner.inference.tagger.predict_sentences", predict_every_token)
    assert list_entities(nested_tagger(["Ada", "", "Bo"])) == [("Ada", "PER"), ("Bo", "PER")]


def test_a_sentence_of_3000_words_is_tagged_to_its_end(tagger):
    words = [word for s in load_sample() for word in s.tokens if word.isalpha()][:3000]
    tagged = tagger(" ".join(words))
    [sentence_result] = tagged.sentences
    assert len(sentence_result.sentence.tokens) >= 3000
    assert sentence_result.entities[-1].start > 2800


def test_a_tree_2000_deep_is_tagged_to_its_end(tagger):
    from nltk import Tree

    tree = Tree("NP", [Tree("NNP", ["London"])])
    for _ in range(2000):
        tree = Tree("PP", [Tree("IN", ["in"]), tree])
    tagged = tagger(tree)
    assert tagged.sentences[0].nodes.is_leaf.sum() == 2001
    assert tagged.entities[-1].end_char == len(tagged.text) == 6006


def test_a_sentence_past_the_limit_is_rejected_with_its_location(tagger):
    words = ["a"] * (MAX_SENTENCE_TOKENS + 1)
    for value in (words, " ".join(words)):
        with pytest.raises(GraphNerError, match=r"texts\[1\]: .*past the limit"):
            list(tagger.pipe(["Fine.", value]))
    assert gc.isenabled()


def test_escapes_and_quotes_do_not_change_the_result(tagger):
    reference, *others = tagger.pipe(
        [
            'She said "London" (Europe) is Anna\'s.',
            "She said “London” (Europe) is Anna’s.",
            "She said `` London '' -LRB- Europe -RRB- is Anna 's /.".split(),  # noqa: SIM905
        ]
    )
    assert reference.entities
    for other in others:
        assert other.sentences[0].sentence.tree == reference.sentences[0].sentence.tree
        expected = reference.sentences[0].probabilities
        assert other.sentences[0].probabilities == pytest.approx(expected, abs=1e-5)


def test_a_given_tree_is_used(tagger):
    from nltk import Tree

    brackets = "(S (NP (NP (NP (NNP London)))) (VP (VBD grew)))"
    [sentence_result] = tagger(Tree.fromstring(f"(ROOT {brackets})")).sentences
    assert sentence_result.to_nltk() == Tree.fromstring(brackets)


def test_a_tree_of_another_label_scheme_is_rejected(tagger):
    from nltk import Tree

    tree = Tree.fromstring("(root (nsubj (PROPN Ada)) (VERB left) (obj (PROPN Ulm)))")
    with pytest.raises(GraphNerError, match=r"texts\[1\]: .*another label scheme.*nsubj"):
        list(tagger.pipe(["Fine.", tree]))
    with pytest.raises(GraphNerError, match="takes many texts"):
        list(tagger.pipe(tree))


@pytest.mark.parametrize("value", [None, float("nan"), b"Ada", [["Ada"]], {"text": "Ada"}])
def test_other_objects_are_rejected_by_their_index(tagger, value):
    with pytest.raises(GraphNerError, match=r"texts\[1\]: expected a text"):
        list(tagger.pipe(["Fine.", value]))


def test_a_list_of_texts_is_not_taken_for_tokens(tagger):
    with pytest.raises(GraphNerError, match=r"holds texts.*tagger\.pipe"):
        tagger(["She knew Babbage.", "He went to Turin."])
    assert len(tagger(["to", "New York City"]).sentences[0].sentence.tokens) == 2


def test_the_training_file_is_not_scored_as_held_out_data(small_corpus, tmp_path):
    file = shutil.copy(small_corpus / "train.jsonl", tmp_path / "mine.jsonl")
    single_file_tagger = graph_ner.train(
        data=file, out=tmp_path / "lone", **TINY_OPTIONS | {"epochs": 1}
    )
    assert (
        load_split(single_file_tagger, "dev", data=file).original_sentences
        == load_split(single_file_tagger, "dev").original_sentences
    )
    with pytest.raises(GraphNerError, match="no test split"):
        load_split(single_file_tagger, "test", data=file)
    directory_tagger = graph_ner.train(
        data=small_corpus, out=tmp_path / "whole", **TINY_OPTIONS | {"epochs": 1}
    )
    assert "trained on" in " ".join(load_split(directory_tagger, "test", data=file).notes)
    assert "trained on" not in " ".join(load_split(directory_tagger, "test").notes)


def test_batched_and_single_calls_agree(tagger, monkeypatch):
    monkeypatch.setattr(tagger_module, "CHARACTERS_PER_CHUNK", 500)
    texts = [s.get_text_offsets()[0] for s in load_sample("dev")[:12]] + [
        "",
        load_sample("dev")[0].tokens,
    ]
    batched = [tagged.spans for tagged in tagger.pipe(texts)]
    assert batched == [tagger(text).spans for text in texts]
    assert any(batched)


@pytest.mark.parametrize("text", [TEXT, ""])
def test_pipe_reads_only_a_chunk_ahead(nested_tagger, monkeypatch, text):
    monkeypatch.setattr(tagger_module, "CHARACTERS_PER_CHUNK", 500)
    counter = itertools.count()
    next(nested_tagger.pipe(text for _ in itertools.islice(counter, 1000)))
    assert 1 < next(counter) < 30


def test_results_render_in_a_notebook(tagger, nested_tagger):
    html = nested_tagger(f"{TEXT}. </script><b>")._repr_html_()
    assert html.count("<mark") >= len(NESTED)
    assert "&lt;/script&gt;&lt;b&gt;" in html
    assert ">London<" in tagger("She left London").sentences[0]._repr_svg_()
    assert "text='Ulm', label='LOC'" in repr(nested_tagger(TEXT))
    with pytest.raises(GraphNerError, match="reads no trees"):
        nested_tagger(TEXT).sentences[0].to_nltk()


def test_networkx_gets_one_tree_for_each_sentence(tagger):
    import networkx

    tagged = tagger("She left London. He stayed.")
    graph = tagged.to_networkx()
    assert networkx.number_weakly_connected_components(graph) == 2
    assert len(graph) == sum(
        len(sentence_result.nodes.labels) for sentence_result in tagged.sentences
    )


def test_a_moved_run_tags_as_before(tiny_run, tmp_path):
    moved = shutil.copytree(tiny_run, tmp_path / "café runs" / "moved")
    text = " ".join(sentence.get_text_offsets()[0] for sentence in load_sample("dev")[:5])
    before, after = (graph_ner.load(run, precision="fp32")(text) for run in (tiny_run, moved))
    assert after.entities == before.entities != []


def test_earlier_texts_change_scores_by_rounding_at_most(tiny_run):
    """A cached word was multiplied in a matrix of another shape, which may round otherwise."""
    cold_tagger, warm_tagger = (graph_ner.load(tiny_run, precision="fp32") for _ in range(2))
    texts = [sentence.get_text_offsets()[0] for sentence in load_sample("dev")[:5]]
    for word in " ".join(texts).split()[::3]:
        warm_tagger(word)
    for first, later in zip(cold_tagger.pipe(texts), warm_tagger.pipe(texts), strict=True):
        assert later.spans == first.spans
        expected = first.sentences[0].probabilities
        assert later.sentences[0].probabilities == pytest.approx(expected, abs=1e-5)


def test_vectors_may_move_but_not_change(nested_tagger, tmp_path):
    run = shutil.copytree(nested_tagger.run.directory, tmp_path / "run")
    original, vectors = nested_tagger.run.config.vectors, tmp_path / "here.txt"
    metadata_file = run / "run.json"
    metadata_file.write_text(metadata_file.read_text().replace("vectors.txt", "gone.txt"))
    with pytest.raises(GraphNerError, match=r"(?s)gone\.txt: no such file.*--vectors PATH"):
        graph_ner.load(run)
    shutil.copy(original, vectors)
    assert list_entities(graph_ner.load(run, vectors=vectors)(TEXT)) == NESTED
    vectors.write_text(vectors.read_text().replace("Ada", "Eda"))
    with pytest.raises(GraphNerError, match="differs from the vectors"):
        graph_ner.load(run, vectors=vectors)


def test_a_missing_or_different_spacy_model_is_rejected(tiny_run, tmp_path):
    run, model = shutil.copytree(tiny_run, tmp_path / "run"), tmp_path / "parser"
    metadata = json.loads((run / "run.json").read_text())
    metadata["trees"] = metadata["raw_trees"] = f"spacy:{model}"
    metadata["fingerprints"]["spacy"] = "en_mine 1.0"
    (run / "run.json").write_text(json.dumps(metadata))
    with pytest.raises(GraphNerError, match=re.escape(str(model))):
        graph_ner.load(run)(TEXT)
    model.mkdir()
    (model / "meta.json").write_text('{"lang": "en", "name": "mine", "version": "2.0"}')
    with pytest.raises(GraphNerError, match=r"en_mine 1\.0, and this machine has en_mine 2\.0"):
        graph_ner.load(run)(TEXT)


def test_a_raw_score_counts_tokenization_errors(nested_tagger, tmp_path):
    split = load_split(nested_tagger, "dev")
    assert (
        evaluate_raw(nested_tagger, split)["f1"]
        == evaluate_split(nested_tagger, split)["f1"]
        == 100
    )
    unspaced_record = '{"text": "Ada leftUlm", "tokens": ["Ada", "left", "Ulm"], "ner_tags": '
    (tmp_path / "test.jsonl").write_text(unspaced_record + '["B-PER", "O", "B-LOC"]}')
    split = load_split(nested_tagger, "test", data=tmp_path)
    assert evaluate_split(nested_tagger, split)["recall"] == 100
    assert evaluate_raw(nested_tagger, split)["recall"] == 50
