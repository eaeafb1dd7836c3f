"""Teachers that need transformers: a token classifier, and a run over an encoder."""

import shutil
import subprocess
import sys

import pytest
import torch

import graph_ner
from graph_ner.config import ComputeOptions
from graph_ner.corpora.readers.tags import tags_to_spans
from graph_ner.errors import GraphNerError
from graph_ner.models.embeddings import frozen
from graph_ner.sentence import Sentence
from graph_ner.teaching.hub_teacher import HubTeacher
from graph_ner.training.trainer import Trainer
from tests.helpers.paths import PROJECT_ROOT
from tests.helpers.samples import write_corpus
from tests.helpers.teachers import STUDENT_OPTIONS, write_sample_text
from tests.helpers.tiny_encoders import save_encoder, transformers

TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


def save_classifier(directory, labels=TAGS):
    save_encoder(directory, id2label=dict(enumerate(labels)), initializer_range=1.0)
    model = transformers.AutoModelForTokenClassification.from_pretrained(directory)
    model.save_pretrained(directory)
    return model.eval()


def test_a_word_gets_the_tag_of_its_first_subword(tmp_path):
    model = save_classifier(tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    sentences = [Sentence(tuple(text.split())) for text in ("ada met bob in ulm", "we left oslo")]
    teacher = HubTeacher(str(tmp_path), ComputeOptions(precision="fp32"))
    labeled = teacher.label(sentences)
    assert teacher.types == ["LOC", "PER"]
    assert any(sentence.entities for sentence in labeled)
    for sentence in labeled:
        inputs = tokenizer(list(sentence.tokens), is_split_into_words=True, return_tensors="pt")
        with torch.no_grad():
            tag_ids = model(**inputs).logits[0].argmax(dim=1)
        first_subwords = map(inputs.word_ids().index, range(len(sentence.tokens)))
        assert list(sentence.entities) == tags_to_spans(TAGS[tag_ids[i]] for i in first_subwords)


def test_a_checkpoint_that_tags_no_entities_is_refused(tmp_path):
    save_encoder(tmp_path / "encoder")
    with pytest.raises(GraphNerError, match=r"--teacher hf:.*has no weights for classifier"):
        HubTeacher(str(tmp_path / "encoder"), ComputeOptions())
    save_classifier(tmp_path / "tagger", ["NOUN", "VERB"])
    with pytest.raises(GraphNerError, match=r"\(NOUN, VERB\) are not entity tags"):
        HubTeacher(str(tmp_path / "tagger"), ComputeOptions())


def test_a_trained_teacher_is_shared_and_its_student_needs_no_transformers(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPH_NER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("graph_ner.training.trainer.MAX_DEFAULT_EPOCHS", 2)
    encoded_counts, trained_models = [], []
    encode, fit = frozen._encode_texts, Trainer.fit
    monkeypatch.setattr(
        frozen,
        "_encode_texts",
        lambda encoder, texts: encoded_counts.append(len(texts)) or encode(encoder, texts),
    )
    monkeypatch.setattr(
        Trainer,
        "fit",
        lambda self, *splits: (
            trained_models.append(self.model.config.encoder) or fit(self, *splits)
        ),
    )
    encoder = save_encoder(tmp_path / "encoder")
    options = STUDENT_OPTIONS | {"teacher_encoder": encoder, "epochs": 1}
    options["unlabeled"] = write_sample_text(tmp_path / "text.txt")
    first, second = (write_corpus(tmp_path / str(size), (size, 5, 5)) for size in (20, 21))
    graph_ner.train(out=tmp_path / "run", data=first, **options)
    graph_ner.train(out=tmp_path / "wider", data=first, **options | {"hidden": 24})
    graph_ner.train(out=tmp_path / "other", data=second, **options)
    assert trained_models == [encoder, None, None, encoder, None]
    assert encoded_counts == [20, 5, 40, 21]  # dev and the text are encoded once

    for name in ("encoder", "cache"):
        shutil.rmtree(tmp_path / name)
    script = "import sys; sys.modules['transformers'] = None; import graph_ner; "
    script += f"print(graph_ner.load({str(tmp_path / 'run')!r})('Ada left.').text)"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=PROJECT_ROOT, text=True)
    assert output == "Ada left.\n"
