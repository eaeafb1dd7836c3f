import pickle
import shutil

import numpy as np

import graph_ner
from tests.helpers.nested_corpus import TEXT, train_nested_run


def test_pickled_tagger_works_before_and_after_first_use(tiny_run, tmp_path):
    tagger = graph_ner.load(shutil.copytree(tiny_run, tmp_path / "run"))
    pickled_before_use = pickle.dumps(tagger)
    [expected] = tagger(TEXT).sentences
    pickled_after_use = pickle.dumps(tagger)
    shutil.rmtree(tmp_path / "run")
    for data in (pickled_before_use, pickled_after_use):
        [actual] = pickle.loads(data)(TEXT).sentences
        np.testing.assert_array_equal(actual.probabilities, expected.probabilities)


def test_pickled_tagger_omits_the_vector_table(tmp_path_factory):
    tagger = graph_ner.load(train_nested_run(tmp_path_factory.getbasetemp()))
    expected = tagger(TEXT).entities
    data = pickle.dumps(tagger)
    assert tagger.model.tokens.words.parts[0].vectors.table.tobytes() not in data
    assert pickle.loads(data)(TEXT).entities == expected
