"""brat, WebAnno TSV 3 and PubTator, and the errors for unsupported formats."""

import pytest

from graph_ner.config import DataOptions
from graph_ner.corpora.loading import load_corpus, resolve_training_options
from graph_ner.errors import GraphNerError
from tests.helpers.corpus_files import list_entities, load_splits, read_train_split, write_file

TEXT = "Ada 😀 left.\n\nShe joined the Bank of Tarn.\n"
ENTITIES = [("Ada", "PER"), ("Bank of Tarn", "ORG"), ("Tarn", "LOC")]
NAMED_ENTITY = "#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value"
PUBTATOR = (
    "7|t|Tarn fever\n"
    '7|a|Eye and ear pain is " rare " here.\n'
    "7\t0\t10\tTarn fever\tDisease\n"
    "7\t11\t27\tEye and ear pain\tSymptom\tD1|D2\tEye pain|ear pain\n"
    "7\t31\t39\t  rare  \tRate\t\n"
    "7\tCID\tD1\tD2\n"
    "7\tAssociation\t12\t34\tNovel\n\n"
    "8|t|Velm\n8|a|\n8\t0\t4\tVelm\tGene\t5\n"
)


def write_brat(path, text=TEXT, *, annotated_text=None, count_units=len):
    lines = []
    for number, (quote, label) in enumerate(ENTITIES, 1):
        start = count_units((annotated_text or text).partition(quote)[0])
        lines.append(f"T{number}\t{label} {start} {start + len(quote)}\t{quote}\n")
    write_file(path.with_suffix(".txt"), text)
    other_annotations = (
        "R1\tIn Arg1:T1 Arg2:T2\nA1\tSure T1\n#1\tAnnotatorNotes T1\tok\n*\tEquiv T1 T2\n"
    )
    return write_file(path.with_suffix(".ann"), "".join(lines) + other_annotations)


def build_webanno(layers, *rows):
    """Spaces in a row become tabs, and each token row ends in a tab as in an export."""
    body = [row if row.startswith("#") else row.replace(" ", "\t") + "\t" for row in rows]
    return "\n".join(["#FORMAT=WebAnno TSV 3.3", *layers, "", "", *body, ""])


@pytest.mark.parametrize("name", ["", "a.ann", "a.txt"])
def test_brat_is_read_from_its_directory_or_either_file(tmp_path, name):
    write_brat(tmp_path / "a")
    write_file(tmp_path / "annotation.conf", "[entities]\nPER\n")
    corpus = load_splits(tmp_path / name)
    assert [len(sentence.tokens) for sentence in corpus.splits["train"]] == [4, 7]
    assert (list_entities(corpus.splits["train"]), corpus.notes) == (ENTITIES, [])


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (TEXT.replace("\n", "\r\n"), {}),
        (TEXT.replace("\n", "\r\n"), {"annotated_text": TEXT}),
        (TEXT, {"annotated_text": TEXT.replace("\n", "\r\n")}),
        ("\ufeff" + TEXT, {}),
        ("\ufeff" + TEXT, {"annotated_text": TEXT}),
        (TEXT, {"count_units": lambda text: len(text.encode("utf-16-le")) // 2}),
    ],
)
def test_brat_offset_convention_is_inferred_from_the_quotes(tmp_path, text, settings):
    assert (
        list_entities(load_splits(write_brat(tmp_path / "a", text, **settings)).splits["train"])
        == ENTITIES
    )


def test_brat_suffixes_may_be_upper_case(tmp_path):
    write_brat(tmp_path / "a").rename(tmp_path / "a.ANN")
    (tmp_path / "a.txt").rename(tmp_path / "a.TXT")
    assert list_entities(load_splits(tmp_path).splits["train"]) == ENTITIES


def test_brat_entities_inside_markup_are_kept(tmp_path):
    write_file(tmp_path / "a.txt", "See [Ada](https://a.example) now.")
    content = "T1\tPER 5 8\tAda\nT2\tURL 10 27\thttps://a.example\n"
    assert list_entities(read_train_split(tmp_path / "a.ann", content)) == [
        ("Ada", "PER"),
        ("https://a.example", "URL"),
    ]


def test_brat_fragments_are_joined_or_counted(tmp_path):
    write_file(tmp_path / "a.txt", "North and South\nTarn")
    write_file(
        tmp_path / "a.ann", "T1\tLOC 0 5;16 20\tNorth Tarn\nT2\tLOC 10 15;16 20\tSouth Tarn\n"
    )
    corpus = load_splits(tmp_path)
    assert list_entities(corpus.splits["train"]) == [("South Tarn", "LOC")]
    assert corpus.notes == [f"discontinuous entities, skipped: 1 ({tmp_path / 'a.ann'}:1)"]


def test_brat_split_directories_report_unannotated_texts(tmp_path):
    for name in ("train/a", "train/license", "train/more/a", "dev/a"):
        write_brat(tmp_path / name)
    write_file(tmp_path / "train/a.conll", "Ada B-PER\n")
    write_file(tmp_path / "train/new.txt", "Bo left.")
    write_file(tmp_path / "dev/empty.txt", "Nobody left.")
    write_file(tmp_path / "dev/empty.ann", "")
    corpus = load_splits(tmp_path)
    assert list_entities(corpus.splits["train"]) == ENTITIES * 3
    assert len({sentence.document for sentence in corpus.splits["train"]}) == 3
    assert corpus.splits["dev"][-1].tokens == ("Nobody", "left", ".")
    for name in ("new.txt", "a.conll", "empty.ann"):
        assert name in " ".join(corpus.notes)


def test_brat_collection_is_not_reused_as_the_test_split(tmp_path):
    write_brat(tmp_path / "a")
    with pytest.raises(GraphNerError, match="there is no test split"):
        load_corpus(resolve_training_options(DataOptions(data=str(tmp_path))), ["test"])
    write_brat(tmp_path / "train_crash")
    with pytest.raises(GraphNerError, match="Read them all with --train"):
        load_splits(tmp_path)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("T2\tPER 1 4\tAda", "a.ann:2: .*not 'Ada'"),
        ("T2\tPER 0 99\tAda", "a.ann:2: .*runs past"),
        ("T2\tPER 3 0\tAda", "a.ann:2: .*start exceeds end"),
        ("T2\tPER zero\tAda", "a.ann:2: expected a brat annotation"),
    ],
)
def test_brat_errors_name_the_line(tmp_path, line, message):
    path = write_file(tmp_path / "a.ann", f"T1\tPER 0 3\tAda\n{line}\n")
    with pytest.raises(GraphNerError, match=r"need their text, a\.txt"):
        load_splits(path)
    write_file(tmp_path / "a.txt", TEXT)
    with pytest.raises(GraphNerError, match=message):
        load_splits(path)


def test_webanno_keeps_tokens_and_reads_stacked_spans(tmp_path):
    layers = [
        "#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue",
        NAMED_ENTITY,
        "#T_RL=webanno.custom.Link|kind|BT_webanno.custom.Drug",
    ]
    content = build_webanno(
        layers,
        "#Text=😀 Bank of",
        "#Text=a_b, x",
        "1-1 0-2 😀 SYM _ _ _ _",
        r"1-2 3-7 Bank NN *[1] BIG\_ORG[1] _ _",
        r"1-3 8-10 of IN *[1] BIG\_ORG[1] _ _",
        r"1-4 11-14 a\_b NN *[1]|Q5[2] BIG\_ORG[1]|A\|B\[3\][2] in 1-2[1_2]",
        "1-5 14-15 , , * * _ _",
        "1-6 16-17 x NN _ _ _ _",
        "#Text=Ada Bo",
        "2-1 18-21 Ada NN * PER _ _",
        "2-2 22-24 Bo NN *[3] PER[3] _ _",
        "#Text=Vint",
        "3-1 25-29 Vint NN *[3] PER[3] _ _",
    )
    corpus = load_splits(write_file(tmp_path / "a.tsv", content))
    first, second = sentences = corpus.splits["train"]
    expected = [("Bank of a_b", "BIG_ORG"), ("a_b", "A|B[3]"), ("Ada", "PER"), ("Bo Vint", "PER")]
    assert list_entities(sentences) == expected
    assert (first.text, second.origin) == ("😀 Bank of\na_b, x", f"{tmp_path / 'a.tsv'}:16")
    assert corpus.notes[0].startswith("spans without a type, skipped: 1")


@pytest.mark.parametrize("parent_value", ["_ _", "*[1] LOC[1]"])
def test_webanno_sub_tokens_count_utf16_units(tmp_path, parent_value):
    content = build_webanno(
        [NAMED_ENTITY],
        "#Text=New 😀Tarn-based",
        "1-1 0-3 New *[1] LOC[1]",
        f"1-2 4-16 😀Tarn-based {parent_value}",
        "1-2.1 4-10 😀Tarn *[1] LOC[1]",
        "1-2.2 11-16 based * X",
    )
    (sentence,) = read_train_split(tmp_path / "a.tsv", content)
    assert sentence.tokens == ("New", "😀Tarn-based")
    assert [sentence.text[start:end] for start, end, _ in sentence.unaligned] == [
        "New 😀Tarn",
        "based",
    ]


def test_webanno_layers_are_chosen_with_entity_key(tmp_path):
    layers = ["#T_SP=webanno.custom.Drug|ROLE_a:b_c|webanno.custom.D|kind|dose", NAMED_ENTITY]
    rows = [
        "#Text=Ada aspirin",
        "1-1 0-3 Ada _ _ _ _ * PER",
        "1-2 4-11 aspirin by 1-1 PILL low _ _",
    ]
    path = write_file(tmp_path / "a.tsv", build_webanno(layers, *rows))
    for key, expected in {
        "NamedEntity": [("Ada", "PER")],
        "dose": [("aspirin", "low")],
        "value,Drug.kind": [("Ada", "PER"), ("aspirin", "PILL")],
    }.items():
        assert list_entities(load_splits(path, entity_key=key).splits["train"]) == expected
    for key in (None, "Drug", "Drugs"):
        with pytest.raises(GraphNerError, match=r"Drug\.kind, Drug\.dose") as raised:
            load_splits(path, entity_key=key)
        assert "--entity-key" in str(raised.value)


def test_webanno_layers_without_features_are_types(tmp_path):
    layers = ["#T_SP=webanno.custom.Person|", "#T_SP=webanno.custom.City|"]
    content = build_webanno(layers, "#Text=Ada Ulm", "1-1 0-3 Ada * _", "1-2 4-7 Ulm _ *")
    sentences = read_train_split(tmp_path / "a.tsv", content * 2)
    assert list_entities(sentences) == [("Ada", "Person"), ("Ulm", "City")] * 2
    assert sentences[0].document != sentences[1].document


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1-1 0-3 Ada *", "has 4 columns"),
        ("1-1 0-3 Ada  * PER", "a cell is empty"),
        ("1-1 0-3 A da * PER", "has 6 columns, but the header declares 5"),
        ("1-1 0-3  Ada * PER", "the token at 0-3 is empty"),
        ("1-1 0-3  * PER", "the token at 0-3 is empty"),
        ("1-1 0-3 Ada * PE R", "has 6 columns"),
        ("1-1 Ada * PER", "expected a WebAnno row"),
        ("1-1.1 0-2 Ad * PER", "does not follow its token"),
    ],
)
def test_webanno_errors_name_the_line(tmp_path, row, message):
    with pytest.raises(GraphNerError, match=f"a.tsv:6: .*{message}"):
        read_train_split(tmp_path / "a.tsv", build_webanno([NAMED_ENTITY], "#Text=Ada", row))


@pytest.mark.parametrize("row", ["1-1 0-3 Ada PER _ _ _ _", "1-1 0-3 A da * PER _ _ _ _"])
def test_webanno_column_count_includes_chains_and_relations(tmp_path, row):
    layers = [
        NAMED_ENTITY,
        "#T_CH=a.Chain|referenceType|referenceRelation",
        "#T_RL=a.R|kind|BT_a.B",
    ]
    content = build_webanno(layers, "1-1 0-3 Ada * PER _ _ _ _")
    assert list_entities(read_train_split(tmp_path / "a.tsv", content)) == [("Ada", "PER")]
    with pytest.raises(GraphNerError, match=r"a\.tsv:7: .*the header declares 9"):
        read_train_split(tmp_path / "a.tsv", build_webanno(layers, row))


def test_webanno_token_padding_is_removed(tmp_path):
    content = build_webanno([NAMED_ENTITY], "1-1 0-3 Ada * PER").replace("Ada", " Ada ")
    assert read_train_split(tmp_path / "a.tsv", content)[0].tokens == ("Ada",)


def test_webanno_project_needs_one_annotator_per_document(tmp_path):
    def write_copy(name, word, cells):
        content = build_webanno([NAMED_ENTITY], f"#Text={word}", f"1-1 0-3 {word} {cells}")
        write_file(tmp_path / name, content)

    write_copy("annotation/a.txt/INITIAL_CAS.tsv", "Ada", "_ _")
    write_copy("annotation/a.txt/kim.tsv", "Ada", "* PER")
    write_copy("annotation/more/a.tsv", "Ada", "* PER")
    write_copy("annotation/more/b.tsv", "Ulm", "* LOC")
    options = DataOptions(train=str(tmp_path / "annotation"))
    corpus = load_corpus(options, for_training=False)
    assert [sentence.tokens for sentence in corpus.splits["train"]] == [
        ("Ada",),
        ("Ada",),
        ("Ulm",),
    ]
    assert "INITIAL_CAS.tsv" in corpus.notes[0]
    write_copy("annotation/a.txt/lou.tsv", "Ada", "* ORG")
    with pytest.raises(GraphNerError, match=r"kim\.tsv, lou\.tsv annotate the same document"):
        load_corpus(options, for_training=False)


@pytest.mark.parametrize("newline", ["\n", "\r\n", " \n"])
def test_pubtator_reads_mentions_and_ignores_relations(tmp_path, newline):
    sentences = read_train_split(tmp_path / "a.txt", PUBTATOR.replace("\n", newline))
    assert [(sentence.document, len(sentence.tokens)) for sentence in sentences] == [
        ("7", 2),
        ("7", 10),
        ("8", 1),
    ]
    assert list_entities(sentences) == [
        ("Tarn fever", "Disease"),
        ("Eye and ear pain", "Symptom"),
        ('" rare "', "Rate"),
        ("Velm", "Gene"),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("8\t1\t4\tVelm\tGene", "not 'Velm'"),
        ("7\t0\t4\tTarn\tGene", "does not follow its text"),
        ("8\t0\t4\tVelm", "expected a PubTator line"),
    ],
)
def test_pubtator_errors_name_the_line(tmp_path, line, message):
    with pytest.raises(GraphNerError, match=f"a.txt:12: .*{message}"):
        read_train_split(tmp_path / "a.txt", PUBTATOR + line)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.xmi", "<a/>", "UIMA XMI"),
        ("a.xml", '<?xml version="1.0"?><xmi:XMI a="b"/>', "UIMA XMI"),
        ("a.xml", "<collection>\n<source>PubMed</source>", "BioC XML"),
        ("a.xml", '<TEI xmlns="x">\n<text/></TEI>', "TEI XML"),
        ("a.txt", 'Then <ENAMEX TYPE="PER">Ada</ENAMEX> left .', "MUC"),
        ("a.txt", "Then <PER>Ada</PER> left .", "inline XML"),
        ("a.txt", "<START:person> Ada <END> left .", "OpenNLP"),
        ("a.tsv", "#id=1\n#text=a b\n1-1\ta\tB-X\tO\n1-2\tb\n", "WebAnno TSV 1 or 2"),
        ("a.xlsx", "PK", "spreadsheet"),
        ("a.parquet", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_error_names_the_unsupported_format(tmp_path, name, content, expected):
    with pytest.raises(GraphNerError, match=f"{expected}.*not supported"):
        read_train_split(tmp_path / name, content)


@pytest.mark.parametrize(
    "content",
    [
        "<b>x</b> O\nAda B-PER\nLee I-PER\n",
        "<b>x</b>\tO\nAda\tPER\nLee\tPER\n",
        "<b>x</b>\tO\nAda\tPER_B\nLee\tPER_I\n",
        "O\t<b>x</b>\nB-PER\tAda\nI-PER\tLee\n",
        "['<b>x</b>', 'Ada', 'Lee']\t['O', 'B-PER', 'I-PER']\n",
        "<b> O\nAda B-PER\nLee I-PER\n</b> O\n",
    ],
)
def test_markup_tokens_in_columns_are_not_detected_as_xml(tmp_path, content):
    assert list_entities(read_train_split(tmp_path / "a.txt", content)) == [("Ada Lee", "PER")]


def test_tag_column_overrides_the_conll_2012_header(tmp_path):
    content = "#begin document (a); part 000\na 0 0 Ada NNP * - - - - B-PER -\n"
    assert list_entities(
        read_train_split(tmp_path / "a.txt", content, token_column=4, tag_column=11)
    ) == [("Ada", "PER")]
