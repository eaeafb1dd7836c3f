import io
import json
import os
import select
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from graph_ner.cli import main, streams
from graph_ner.cli.writers import WRITERS
from graph_ner.config import DataOptions
from graph_ner.corpora.readers.formats import read_file
from graph_ner.corpora.source import Diagnostics, Source
from graph_ner.inference.tagger import Tagger
from graph_ner.inference.texts import TextInput
from graph_ner.sentence import Sentence
from graph_ner.spans import Span
from tests.helpers.nested_corpus import NESTED, TEXT, train_nested_run

TREE = "(S (NP (NNP Ada)) (VP (VBD left) (NP (NNP Ulm) (-NONE- *)) (X (X -LRB-) (RB again))))"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train_nested_run(tmp_path_factory.getbasetemp())


@pytest.fixture
def predict(run, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run_predict(*arguments, stdin=b"", expected_status=0):
        if isinstance(stdin, bytes):
            stdin = io.TextIOWrapper(io.BytesIO(stdin))
        monkeypatch.setattr(sys, "stdin", stdin)
        default_run = [] if "--run" in arguments else ["--run", str(run)]
        assert main(["--mode", "predict", *default_run, *map(str, arguments)]) == expected_status
        return capsys.readouterr()

    return run_predict


def parse_records(output):
    return [json.loads(line) for line in output.splitlines()]


def get_entities(record):
    return [(entity["text"], entity["label"]) for entity in record["entities"]]


def read_entities(path):
    return [
        (" ".join(sentence.tokens[start:end]), label)
        for sentence in read_file(Source(path, DataOptions()))
        for start, end, label in sentence.entities
    ]


def test_text_gives_one_record(predict):
    [record] = parse_records(predict("--text", TEXT).out)
    assert (record["text"], get_entities(record)) == (TEXT, NESTED)
    last = record["entities"][-1]
    assert 0.5 < last.pop("score") <= 1
    assert last == {"start_char": 9, "end_char": 12, "text": "Ulm", "label": "LOC"}


@pytest.mark.parametrize(
    ("encoding", "line_end", "options"),
    [("utf-8", "\n", []), ("utf-8-sig", "\r\n", []), ("utf-16", "\r\n", ["--encoding", "utf-16"])],
)
def test_each_input_line_gives_one_record(predict, tmp_path, encoding, line_end, options):
    lines = ["", TEXT, " ", "", "Tromsø\u2028\x85\x9b\x0c. Bo left Pisa"]
    content = line_end.join(lines).encode(encoding)
    (tmp_path / "my notes.txt").write_bytes(content)
    output = predict("--input", "my notes.txt", *options).out
    assert [record["text"] for record in parse_records(output)] == lines
    assert get_entities(parse_records(output)[1]) == NESTED
    assert "Tromsø" in output and "\x9b" not in output
    assert predict(*options, stdin=content).out == output


def test_empty_input_gives_empty_output(predict):
    assert predict() == ("", "")


def test_json_lines_output_is_valid_training_data(predict, tmp_path):
    inputs = [
        {"id": 1, "text": f"😀\n\n{TEXT}.  Bo left Pisa", "spans": [[0, 1, "OLD"]]},
        {"id": 2, "text": "", "data": {"source": "mail"}},
        {"id": 3, "tokens": ["Ole", "left", "Lima", "-LRB-", "again"], "ner_tags": [0] * 5},
        {"id": 4, "tree": TREE},
        {"id": 5, "text": "Ines left Oslo. \ud83d", "data": {"source": "mail"}, "tokens": 5},
    ]
    stdin = "\n".join(map(json.dumps, inputs)).encode()
    assert 'under "spans"' in predict("--output", "new/out.jsonl", stdin=stdin).err
    path = tmp_path / "new" / "out.jsonl"
    outputs = parse_records(path.read_text(encoding="utf-8"))
    assert [record["id"] for record in outputs] == [1, 2, 3, 4, 5]
    assert outputs[4]["text"] == inputs[4]["text"]
    token_spans = [
        (entity["start_token"], entity["end_token"]) for entity in outputs[2]["entities"]
    ]
    assert token_spans == [(0, 1), (2, 3)]
    assert all(record["entities"] for record in outputs if record["text"])
    expected = [name for record in outputs for name in get_entities(record) if name[0].isascii()]
    assert [name for name in read_entities(path) if name[0].isascii()] == expected


def test_input_trees_are_tagged_and_preserved(predict, tiny_run, tmp_path):
    (tmp_path / "in.ptb").write_text(f"# two trees\n{TREE}\n\n{TREE}".replace("X", "NP"))
    predict("--run", tiny_run, "--input", "in.ptb", "--output", "out.jsonl")
    first, second = read_file(Source(tmp_path / "out.jsonl"))
    assert first.tokens == second.tokens == ("Ada", "left", "Ulm", "(", "again")
    assert first.tree.tags == ("NNP", "VBD", "NNP", "NP", "RB")


def test_columns_round_trip_and_note_omitted_entities(predict, tmp_path):
    stdin = f'Bo left Pisa\n\n{TEXT}\n{TEXT}\n# " #tag'.encode()
    message = predict("--output", "out.conll", stdin=stdin).err
    assert message.count("inner entities") == 1 and "standard input:3" in message
    path = tmp_path / "out.conll"
    assert read_entities(path)[:6] == [("Bo", "PER"), ("Pisa", "LOC"), *NESTED[:2], *NESTED[:2]]
    assert read_file(Source(path))[-1].tokens == ("#", '"', "#", "tag")


def test_columns_note_a_second_type_of_a_span():
    sentence = Sentence(("Ulm",))
    entities = [SimpleNamespace(start=0, end=1, span=Span(0, 1, label)) for label in ("LOC", "ORG")]
    tagged = SimpleNamespace(sentences=[SimpleNamespace(sentence=sentence, entities=entities)])
    stream, diagnostics = io.StringIO(), Diagnostics()
    WRITERS["columns"]([(TextInput("Ulm", "in.txt:1"), tagged)], stream, diagnostics)
    assert stream.getvalue().split() == ["Ulm", "B-LOC"]
    [note] = diagnostics.format_notes()
    assert "additional types of a span" in note and "in.txt:1" in note


def test_terminal_output_has_no_injected_escape_sequences(predict, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "dumb")
    assert predict("--text", TEXT).out == "[Ada PER] left [[Ulm LOC] University ORG]\n"
    assert "\x1b" not in predict("--text", "[red]\x1b[2J[/x]").out
    assert "\x1b" not in predict("--format", "columns", stdin=b'{"tokens": ["\\u001b"]}').out


def test_input_is_tagged_a_chunk_at_a_time(predict, monkeypatch):
    sizes, tag = [], Tagger.tag
    monkeypatch.setattr(streams, "CHARACTERS_PER_CHUNK", 200)
    monkeypatch.setattr(Tagger, "tag", lambda *args: sizes.append(len(args[1])) or tag(*args))
    lines = [f"{number} Ada" for number in range(50)]
    output = predict(stdin="\n".join(lines).encode()).out
    assert [record["text"] for record in parse_records(output)] == lines
    assert 1 < max(sizes) < 10


@pytest.mark.skipif(sys.platform == "win32", reason="the test waits on a pipe with select")
def test_slow_pipe_gets_each_response_before_the_next_line(run, monkeypatch):
    (stdin_read, stdin_write), (stdout_read, stdout_write) = os.pipe(), os.pipe()
    with (
        os.fdopen(stdin_read) as stdin,
        os.fdopen(stdout_write, "w") as stdout,
        os.fdopen(stdout_read, "rb") as responses,
        ThreadPoolExecutor() as pool,
        os.fdopen(stdin_write, "wb", buffering=0) as requests,
    ):
        monkeypatch.setattr(sys, "stdin", stdin)
        monkeypatch.setattr(sys, "stdout", stdout)
        future = pool.submit(main, ["--mode", "predict", "--run", str(run)])
        # The second line fills a read exactly, and the third arrives with the start of a fourth.
        for request, text in [
            (f"{TEXT}\n", TEXT),
            (" " * 8191 + "\n", " " * 8191),
            ("Bo\nOl", "Bo"),
        ]:
            requests.write(request.encode())
            assert select.select([responses], [], [], 30)[0]
            assert json.loads(responses.readline())["text"] == text
        requests.close()
        assert future.result() == 0
        assert json.loads(responses.readline())["text"] == "Ol"


def test_failure_preserves_the_existing_output_file(predict, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "CHARACTERS_PER_CHUNK", 1)
    (tmp_path / "out.jsonl").write_text("old")
    stdin = b'{"text": "Ada"}\n{"text": "Bo"}\n{"text": '
    assert (
        "standard input:3" in predict("--output", "out.jsonl", stdin=stdin, expected_status=1).err
    )
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.jsonl": "old"}


def test_output_equal_to_input_is_rejected(predict, tmp_path, monkeypatch):
    notes = tmp_path / "notes.txt"
    notes.write_text(TEXT)
    os.link(notes, "linked.txt")
    assert (
        "also the input"
        in predict("--input", notes, "--output", "linked.txt", expected_status=1).err
    )
    with notes.open() as stdin:
        assert "also the input" in predict("--output", notes, stdin=stdin, expected_status=1).err
    with notes.open("a") as stdout:
        monkeypatch.setattr(sys, "stdout", stdout)
        assert "also the input" in predict("--input", notes, expected_status=1).err
    assert notes.read_text() == TEXT


@pytest.mark.parametrize("name", ["run.json", "model.safetensors", "parser.json", "../vectors.txt"])
def test_output_equal_to_a_run_file_is_rejected(predict, run, name):
    error = predict("--text", TEXT, "--output", run / name, expected_status=1).err
    assert "Choose a different output path" in error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--input", "missing.txt"], "missing.txt: no such file"),
        (["--input", "."], "directory"),
        (["--input", "table.csv"], "not .csv files"),
        (["--input", "table.csv", "--input-format", "jsonl"], "table.csv:1: not valid JSON"),
        (["--output", "table.csv"], "writes no .csv files"),
        (["--output", "."], "is a directory"),
        (["--encoding", "klingon"], "no such text encoding"),
        ([], "standard input:1: not utf-8 text"),
    ],
)
def test_invalid_input_or_output_is_rejected(predict, tmp_path, arguments, message):
    (tmp_path / "table.csv").write_text("id,text\n1,Ada")
    assert message in predict(*arguments, stdin="Tromsø".encode("cp1252"), expected_status=1).err


def test_evaluate_scores_from_raw_text(tiny_run, capsys):
    assert main(["--mode", "evaluate", "--run", str(tiny_run), "--raw", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["raw"], report["test_trees"]) == (True, "builtin")
    assert report["f1"] > 10


def test_unfinished_run_prints_a_warning(run, tmp_path, capsys):
    unfinished_run = shutil.copytree(run, tmp_path / "my run")
    record = json.loads((unfinished_run / "run.json").read_text())
    (unfinished_run / "run.json").write_text(json.dumps(record | {"finished": False}))
    for directory, expects_warning in ((run, False), (unfinished_run, True)):
        assert main(["--mode", "predict", "--run", str(directory), "--text", TEXT]) == 0
        assert (f"--resume --out '{unfinished_run}'" in capsys.readouterr().err) == expects_warning


WRAPPED = "Ada left the town of\nPisa and went to Ulm\nUniversity with Bo."


def test_wrapped_lines_are_one_record_unless_the_format_is_lines(predict, tmp_path):
    content = f"{WRAPPED}\n\nBo left Pisa\nOle left Lima\n"
    (tmp_path / "wrapped.txt").write_text(content)
    output = predict("--input", "wrapped.txt").out
    assert [record["text"] for record in parse_records(output)] == [
        WRAPPED,
        "",
        "Bo left Pisa",
        "Ole left Lima",
    ]
    assert predict(stdin=content.encode()).out == output
    [unwrapped] = parse_records(predict("--text", WRAPPED.replace("\n", " ")).out)
    assert unwrapped["entities"]
    for entity in unwrapped["entities"]:
        entity["text"] = WRAPPED[entity["start_char"] : entity["end_char"]]
    assert parse_records(output)[0]["entities"] == unwrapped["entities"]
    assert parse_records(predict("--text", WRAPPED).out) == parse_records(output)[:1]
    columns = predict("--input", "wrapped.txt", "--format", "columns").out
    assert [len(block.splitlines()) for block in columns.strip().split("\n\n")] == [14, 3, 3]
    output = predict("--input", "wrapped.txt", "--input-format", "lines").out
    assert [record["text"] for record in parse_records(output)] == content.splitlines()


def test_a_joined_record_keeps_crlf(predict, tmp_path):
    text = WRAPPED.replace("\n", "\r\n")
    content = f"{text}\r\n\r\nBo\r\n".encode()
    (tmp_path / "wrapped.txt").write_bytes(content)
    output = predict("--input", "wrapped.txt").out
    assert [record["text"] for record in parse_records(output)] == [text, "", "Bo"]
    assert predict(stdin=content).out == output
    assert parse_records(predict("--input-format", "lines", stdin=content).out)[-1]["text"] == "Bo"


def test_signature_lines_are_tagged_separately(predict):
    [record] = parse_records(predict(stdin=b'{"text": "Ada\\nUlm University\\nPisa"}').out)
    assert record["entities"]
    assert not any("\n" in entity["text"] for entity in record["entities"])


def test_entity_offsets_account_for_markup(predict):
    text = "[Bo](https://example.org/left/Pisa) left **Pisa**[2]"
    [record] = parse_records(predict("--text", text).out)
    assert record["text"] == text
    offsets = [(entity["start_char"], entity["text"]) for entity in record["entities"]]
    assert offsets == [(1, "Bo"), (43, "Pisa")]


@pytest.mark.skipif(sys.platform == "win32", reason="select takes no pipes")
def test_a_briefly_empty_pipe_does_not_flush_the_buffered_lines(monkeypatch):
    reader, writer = os.pipe()
    os.write(writer, b"Ada left the\n")
    flushes = []

    def write_last_line():
        os.write(writer, b"town.\n")
        os.close(writer)

    with os.fdopen(reader) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        lines = streams.read_input_lines(
            None, "stdin", "utf-8", write_last_line, lambda: flushes.append(True)
        )
        assert list(lines) == [(1, "Ada left the"), (2, "town.")]
    assert flushes == []
