"""Column files: separators, encodings, tag schemes and errors."""

import pytest

from graph_ner.corpora.readers.columns.reader import format_columns
from graph_ner.errors import GraphNerError
from graph_ner.limits import MAX_SENTENCE_TOKENS
from graph_ner.spans import Span
from tests.helpers.corpus_files import list_entities, load_splits, read_train_split, write_file

REFERENCE_CONTENT = "Zoë\tB-PER\nLee\tI-PER\nleft\tO\n,\tO\n\nUlm\tB-LOC\nrocks\tO\n"
EXPECTED = [
    (("Zoë", "Lee", "left", ","), (Span(0, 2, "PER"),)),
    (("Ulm", "rocks"), (Span(0, 1, "LOC"),)),
]
CSV_CONTENT = 'Zoë,B-PER\nLee,I-PER\nleft,O\n",",O\n,\nUlm,B-LOC\nrocks,O\n'
FILE_VARIANTS = {
    "byte-order mark": "\ufeff" + REFERENCE_CONTENT,
    "concatenated files": REFERENCE_CONTENT.replace("Ulm", "\ufeffUlm"),
    "CRLF": REFERENCE_CONTENT.replace("\n", "\r\n"),
    "CR": REFERENCE_CONTENT.replace("\n", "\r"),
    "no final newline": REFERENCE_CONTENT.rstrip(),
    "tab as sentence break": REFERENCE_CONTENT.replace("\n\n", "\n\t\n"),
    "several blank lines": "\n" + REFERENCE_CONTENT.replace("\n\n", "\n\n \n\n") + "\n\n",
    "trailing whitespace": REFERENCE_CONTENT.replace("\n", " \t \n"),
    "spaces": REFERENCE_CONTENT.replace("\t", "   "),
    "one row typed with a space": REFERENCE_CONTENT.replace("left\t", "left "),
    "aligned with tabs": REFERENCE_CONTENT.replace("Lee\t", "Lee\t\t"),
    "indented": "".join(f"\t{line}\n" for line in REFERENCE_CONTENT.splitlines()),
    "lower-case prefixes": REFERENCE_CONTENT.replace("B-", "b-")
    .replace("I-", "i-")
    .replace("\tO", "\to"),
    "header": "Token\tNER\n" + REFERENCE_CONTENT,
    "title above the header": "My labels\n\nword\ttag\n" + REFERENCE_CONTENT,
    "a column of notes": "word\ttag\tnote\n" + REFERENCE_CONTENT.replace("I-PER", "I-PER\tcheck"),
    "comments": "# id = 1\n" + REFERENCE_CONTENT.replace("Ulm", "# second one\nUlm"),
    "tag first": "\n".join(
        "\t".join(line.split("\t")[::-1]) for line in REFERENCE_CONTENT.split("\n")
    ),
    "no prefixes": REFERENCE_CONTENT.replace("B-", "").replace("I-", ""),
    "commas": "word,tag\n" + CSV_CONTENT,
    "semicolons": "sep=;\nword;tag\n" + REFERENCE_CONTENT.replace("\t", ";"),
    "all quoted": "\n".join(
        "\t".join(f'"{cell}"' for cell in line.split()) for line in REFERENCE_CONTENT.split("\n")
    ),
    "sentence column": "Sentence #,Word,POS,Tag\nSentence: 1,Zoë,NNP,B-PER\n,Lee,NNP,I-PER\n,,,\n"
    ',left,VBD,O\n,",",",",O\nSentence: 2,Ulm,NNP,B-LOC\n,rocks,VBZ,O\n',
    "sentence numbers": "1 Zoë B-PER\n1 Lee I-PER\n1 left O\n1 , O\n2 Ulm B-LOC\n2 rocks O\n",
    "index restarts": "1 Zoë B-PER\n2 Lee I-PER\n3 left O\n4 , O\n1 Ulm B-LOC\n2 rocks O\n",
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mes données" / "é.txt"


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_file_variants_parse_to_the_same_sentences(path, variant):
    assert [
        (sentence.tokens, sentence.entities)
        for sentence in read_train_split(path, FILE_VARIANTS[variant])
    ] == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encoding_requires_the_encoding_option(path, encoding):
    write_file(path, REFERENCE_CONTENT, encoding)
    with pytest.raises(GraphNerError, match="--encoding"):
        load_splits(path)
    assert list_entities(load_splits(path, encoding=encoding).splits["train"])[0] == (
        "Zoë Lee",
        "PER",
    )


@pytest.mark.parametrize(
    ("content", "tokens"),
    [
        ("#Tromsø\tB-LOC\nrocks\tO", ("#Tromsø", "rocks")),
        ("# B-LOC\n#rocks O", ("#", "#rocks")),
        ("San Remo\tB-LOC\nrocks\tO", ("San Remo", "rocks")),
        ("\xa0 B-LOC\n-LRB- O", ("\xa0", "(")),
        ('"\tB-LOC\n""\tO', ('"', '""')),
        ('Ulm\tB-LOC\n""""\tO', ("Ulm", '"')),
        ("{\tB-LOC\n[\tO", ("{", "[")),
        ("1990 CD B-LOC\n2 CD O", ("1990", "2")),
        ("word\tB-LOC\ntag\tO", ("word", "tag")),
    ],
)
def test_tokens_that_resemble_syntax_are_preserved(path, content, tokens):
    [sentence] = read_train_split(path, content)
    assert (sentence.tokens, sentence.entities) == (tokens, (Span(0, 1, "LOC"),))


def test_blank_token_does_not_shift_tags(path):
    [sentence] = read_train_split(path, "in\tO\n\ufeff\tO\n \tO\nUlm\tB-LOC\n")
    assert sentence.entities == (Span(3, 4, "LOC"),)
    assert list_entities([sentence]) == [("Ulm", "LOC")]


@pytest.mark.parametrize(
    ("tags", "spans"),
    [
        ("I-PER I-PER B-PER O I-ORG", [(0, 2, "PER"), (2, 3, "PER"), (4, 5, "ORG")]),
        ("B-X E-X B-X E-X S-X", [(0, 2, "X"), (2, 4, "X"), (4, 5, "X")]),
        ("B-X L-X B-X L-X U-X", [(0, 2, "X"), (2, 4, "X"), (4, 5, "X")]),
        ("B-X M-X E-X I-Y", [(0, 3, "X"), (3, 4, "Y")]),
        ("B-WORK-OF-ART I-WORK-OF-ART", [(0, 2, "WORK-OF-ART")]),
        ("B I O B", [(0, 2, "ENTITY"), (3, 4, "ENTITY")]),
    ],
)
def test_tag_schemes_convert_to_spans(path, tags, spans):
    assert (
        list(read_train_split(path, "".join(f"w\t{tag}\n" for tag in tags.split()))[0].entities)
        == spans
    )


def test_conll_2003_has_documents_and_its_last_column_is_read(path):
    start = "-DOCSTART- -X- O O\n\n"
    sentence = "Ulm NNP B-NP B-LOC\nrocks VBZ B-VP O\n\n"
    sentences = read_train_split(path, start + sentence * 2 + start + sentence)
    assert list_entities(sentences) == [("Ulm", "LOC")] * 3
    assert [sentence.position for sentence in sentences] == [0, 1, 0]
    assert sentences[0].document == sentences[1].document != sentences[2].document


def test_tag_column_selects_one_of_two_columns(path):
    content = "#\thttp://example.org\t[2020]\n1\tUlm\tB-LOC\tO\n2\tAG\tO\tB-ORG\n"
    with pytest.raises(GraphNerError, match="--tag-column 3 or 4"):
        read_train_split(path, "1\tUlm\tB-LOC\tO\n")
    assert list_entities(read_train_split(path, content, tag_column=3)) == [("Ulm", "LOC")]
    assert list_entities(read_train_split(path, content, tag_column=4)) == [("AG", "ORG")]
    with pytest.raises(GraphNerError, match="has 4 columns"):
        read_train_split(path, content, tag_column=5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tO\nb\nc\tO\n", ":2: a column is missing"),
        ("a\tO\n#b\nc\tO\n", ":2: a column is missing"),
        ("a NN O\nb O\nc NN O\n", ":2: a column is missing"),
        ("a O\nb O\nSan Remo B-LOC\n", ":3: too many columns.*needs tabs"),
        ("a\tO\nb\t0\nc\tB-X\n", ":2: '0' is not an entity tag"),
        ("a\tO\nb\tPER\nc\tB-X\n", ":2: 'PER' is not an entity tag"),
        ("a\tO\nb\tB\nc\tB-X\n", ":2: 'B' is not an entity tag"),
        ("a\tO\nb\tB-X,B-Y\n", ":2: 'B-X,B-Y' is not an entity tag"),
        ("word,tag\na,O\nb\n", ":3: the tag is missing"),
        ("word,tag\n,O\n,B-X\n", ":2: column 1, the token column, is empty"),
        ("only\nwords\n", ":1: only one column"),
        ("(S (NP (NN x)))\n", "trees hold no entities"),
        ("\n\n", "no sentences"),
        pytest.param("a O\n" * (MAX_SENTENCE_TOKENS + 1), ":1: .*past the limit", id="too long"),
    ],
)
def test_error_names_the_line_and_cause(path, content, message):
    with pytest.raises(GraphNerError, match=f"é.txt.*{message}"):
        read_train_split(path, content)


def test_skipped_lines_and_anomalies_are_reported(path):
    notes = load_splits(write_file(path, "#Oslo\nUlm\tB-LOC\nRom\tB-loc\n" + "a\tO\n" * 3000)).notes
    assert [note.partition(":")[0] for note in notes] == [
        "lines read as comments",
        "sentences of over 1,000 tokens, which may lack their breaks",
        "types that differ only in case or encoding, kept apart",
    ]


def test_columns_are_written_in_bio2_with_the_outermost_spans():
    spans = [Span(0, 2, "ORG"), Span(0, 1, "LOC"), Span(2, 3, "ORG")]
    assert format_columns(["Ulm", "A\tG", "X"], spans) == "Ulm\tB-ORG\nA G\tI-ORG\nX\tB-ORG\n\n"
