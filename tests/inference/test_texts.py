import json

import pytest

from graph_ner.corpora.source import Diagnostics
from graph_ner.errors import GraphNerError
from graph_ner.inference.texts import read_texts

TREE = "(S (NP (NNP Ada)) (VP (VBD left)))"


def read_inputs(content, input_format=None, diagnostics=None):
    return list(
        read_texts(
            enumerate(content.split("\n"), 1), "in", input_format, diagnostics or Diagnostics()
        )
    )


@pytest.mark.parametrize(
    "line",
    ["(Reuters) Ada left", "((laughs)) no", "(NATO (OTAN)) met", "[1] Ada", "{sic}", "Jackie O"],
)
def test_prose_with_brackets_is_plain_text(line):
    assert [text.text for text in read_inputs(f"\n{line}\n")] == ["", line, ""]


@pytest.mark.parametrize(
    "content",
    [
        '{"text": "Ada left"}',
        '\n  { "id" : 1, "text": "Ada left" }\n\n',
        '{"tokens": ["Ada", "left"]}',
        json.dumps({"tree": TREE}),
        TREE,
        f"\n( {TREE} )\n",
        f"(ROOT\n  {TREE})",
        "( (S \n (NP-SBJ (NNP Ada))\n (VP (VBD left) (NP (-NONE- *)))))",
    ],
)
def test_the_first_line_determines_the_format(content):
    assert [text.text for text in read_inputs(content)] == ["Ada left"]


def test_an_explicit_format_overrides_detection():
    assert [text.text for text in read_inputs('{"text": "Ada"}', "text")] == ['{"text": "Ada"}']


def test_json_below_a_line_of_text_is_reported():
    diagnostics = Diagnostics()
    read_inputs('Exported today\n{"text": "Ada"}', diagnostics=diagnostics)
    assert list(diagnostics.locations.values()) == [["in:2"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "Ada"}\n{"text": "Bo', "in:2: not valid JSON"),
        ('{"text": "Ada"}\n{"body": "Bo"}', "in:2: a record needs .* body"),
        ('{"text": "Ada"}\n' + "[" * 100_000, "in:2: the JSON nests too deep"),
        ('{"text": null}', 'in:1: "text" must be a string'),
        ("{'text': 'Ada'}", "in:1: not valid JSON"),
        ('[{"text": "Ada"}]', "in:1: .*one JSON object"),
        ('[\n {"text": "Ada"}\n]', "in:1: .*one JSON object"),
        ('{\n "text": "Ada"\n}', "in:1: .*one JSON object"),
        ('{"tokens": [1]}', 'in:1: "tokens" must be a list of strings'),
        (json.dumps({"tokens": ["Ada"], "tree": TREE}), "in:1: the tree has 2 leaves"),
        (f"{TREE}\n{TREE[:-1]}", "in:2: .*unclosed bracket"),
        ("\nAda\tB-PER\nleft\tO", "in:2: this looks like columns"),
        ("-DOCSTART- -X- O O", "in:1: this looks like columns"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_names_the_line_and_the_plain_text_option(content, message):
    with pytest.raises(GraphNerError, match=f"(?s){message}.*--input-format text"):
        read_inputs(content)


def test_other_fields_are_kept_and_old_annotation_is_not():
    other_fields = {
        "id": 7,
        "text": "Ada",
        "label": "positive",
        "tags": ["sport"],
        "answer": {"n": 42},
    }
    annotations = {"spans": [{"start": 0, "end": 3}], "labels": [[0, 3, "X"]], "ner": ["B-X"]}
    diagnostics = Diagnostics()
    [text] = read_inputs(
        json.dumps(other_fields | annotations | {"relations": [{"from_id": 1}]}),
        diagnostics=diagnostics,
    )
    assert text.extra_fields == other_fields
    assert len(diagnostics.locations) == 4
    assert read_inputs('{"text": "Ada", "answer": "accept"}')[0].extra_fields == {"text": "Ada"}


def test_a_text_that_does_not_hold_its_tokens_is_not_lost():
    [text] = read_inputs('{"text": "Ada won\'t", "tokens": ["Ada", "will", "not"]}')
    assert (text.text, text.extra_fields["original_text"]) == ("Ada will not", "Ada won't")
