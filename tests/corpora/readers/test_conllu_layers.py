"""CoNLL-U Plus, entity layers, and multiword tokens."""

import pytest

from graph_ner.errors import GraphNerError
from graph_ner.trees.brackets import write_tree
from tests.helpers.corpus_files import format_conllu, list_entities, read_train_split

ROWS = [(1, "Port", 0), ("2-3", "du", "_"), (2, "de", 4), (3, "le", 4), (4, "Nord", 1)]
TOKENS = ("Port", "de", "le", "Nord")


def build_conllu(*misc_values):
    rows = zip(ROWS, misc_values, strict=True)
    return format_conllu(*((*row, "dep", misc) for row, misc in rows))


def build_rows(row, tags, header=""):
    rows = zip(ROWS, tags.split(), strict=True)
    return header + "".join(row.format(i=i, w=w, h=h, t=tag) + "\n" for (i, w, h), tag in rows)


@pytest.mark.parametrize(
    "misc",
    [
        *("{}", "SpaceAfter=No|{}", "Tag={}", "NamedEntity={}", "Label={}|Gloss=B-side"),
        *("SpaceAfter=No name={}", "name={} SpaceAfter=No", "SpaceAfter=No,NE={}"),
        *("Chunk=B-NP|ner={}", "ner={0}|name={0}", "name=O|NER={}"),
    ],
)
@pytest.mark.parametrize("name", ["a.conllu", "a.txt"])
def test_tags_are_read_from_any_misc_key(tmp_path, name, misc):
    content = build_conllu(*map(misc.format, ["B-LOC", "O", "O", "O", "B-ORG"]))
    [sentence] = read_train_split(tmp_path / name, content)
    assert sentence.tokens == TOKENS
    assert list_entities([sentence]) == [("Port", "LOC"), ("Nord", "ORG")]


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("B-X I-X _ _ E-X", ["Port de le Nord"]),
        ("B-X I-X O O I-X", ["Port de le Nord"]),
        ("S-X S-X _ _ S-X", ["Port", "de le", "Nord"]),
        ("O B-X _ _ I-X", ["de le Nord"]),
        ("B-X E-X _ _ O", ["Port de le"]),
        ("O B-X O B-X I-X", ["le Nord"]),
        ("O _ O B-X I-X", ["le Nord"]),
    ],
)
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{i}\t{w}\t_\tX\t_\t_\t{h}\tdep\t_\tner={t}"),
        ("", "{i}\t{w}\t_\tX\t_\t_\t{h}\tdep\t_\t_\t{t}"),
        ("", "{i}\t{w}\t{t}"),
        ("# global.columns = ID FORM UPOS NER\n", "{i}\t{w}\tX\t{t}"),
    ],
)
def test_multiword_tag_applies_to_untagged_words(tmp_path, header, row, tags, expected):
    [sentence] = read_train_split(tmp_path / "a.txt", build_rows(row, tags, header))
    assert sentence.tokens == TOKENS
    assert list_entities([sentence]) == [(text, "X") for text in expected]


@pytest.mark.parametrize(
    ("column", "tags"),
    [("BIO", "O _ B-X I-X I-X"), ("RONEC:CLASS", "* * 1:X 1 1"), ("NER", "O _ X_B X_I X_I")],
)
def test_conllu_plus_declares_its_columns(tmp_path, column, tags):
    header = f"# global.columns = FORM ID HEAD DEPREL UPOS {column}\n"
    content = build_rows("{w}\t{i}\t{h}\tdep\tN\t{t}", tags.replace("X", "LOC"), header)
    [sentence] = read_train_split(tmp_path / "a.conllup", content)
    assert list_entities([sentence]) == [("de le Nord", "LOC")]
    assert write_tree(sentence.tokens, sentence.tree).startswith("(root (N Port) (dep (dep (N de))")


def test_preprocessing_version_1_reads_bare_tags_without_trees(tmp_path):
    content = format_conllu((1, "Ulm", 0, "root", "B-LOC"))
    assert read_train_split(tmp_path / "a.conllu", content)[0].tree is not None
    assert read_train_split(tmp_path / "a.conllu", content, preprocessing_version=1)[0].tree is None


def test_entity_key_selects_one_of_two_layers(tmp_path):
    path = tmp_path / "a.conllu"
    content = build_conllu("Entity=(e1-place|name=O", "_", "_", "_", "Entity=e1)|name=B-LOC")
    with pytest.raises(GraphNerError, match=r"a\.conllu:1: .*--entity-key Entity or name"):
        read_train_split(path, content)
    assert list_entities(read_train_split(path, content, entity_key="entity")) == [
        ("Port de le Nord", "place")
    ]
    assert list_entities(read_train_split(path, content, entity_key="name")) == [("Nord", "LOC")]
    with pytest.raises(
        GraphNerError, match=r"no such key or column\. Entities are in Entity, name"
    ):
        read_train_split(path, content, entity_key="ner")


def test_tag_column_and_misc_key_are_two_layers(tmp_path):
    path = tmp_path / "a.conllup"
    content = "# global.columns = ID FORM MISC NER\n1\tUlm\tname=B-LOC\tB-ORG\n"
    with pytest.raises(GraphNerError, match="--entity-key name or NER"):
        read_train_split(path, content)
    assert list_entities(read_train_split(path, content, tag_column=3)) == [("Ulm", "LOC")]
    assert list_entities(read_train_split(path, content, tag_column=4)) == [("Ulm", "ORG")]
    assert list_entities(read_train_split(path, content, entity_key="NER")) == [("Ulm", "ORG")]


@pytest.mark.parametrize("name", ["a.conll2003", "a.conllu"])
def test_ten_columns_with_tags_instead_of_heads_are_a_column_file(tmp_path, name):
    content = "1\tUlm\tUlm\tX\tx\t_\tB-LOC\tO\t_\t_\n2\tAG\tAG\tX\tx\t_\tO\tB-ORG\t_\t_\n"
    with pytest.raises(GraphNerError, match="--tag-column 7 or 8"):
        read_train_split(tmp_path / name, content)
    assert list_entities(read_train_split(tmp_path / name, content, tag_column=7)) == [
        ("Ulm", "LOC")
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            build_conllu("_", "ner=B-X", "ner=B-Y", "_", "_"),
            ":2: the multiword token has tag 'B-X'",
        ),
        (
            format_conllu((1, "a", 0, "root", "_"), ("2-9", "b", "_", "_", "ner=B-X")),
            ":2: the index range",
        ),
        (format_conllu((1, "a", 0, "root", "ner=B-X|ner=B-Y")), ":1: key ner has two values"),
        (
            format_conllu((1, "a", 0, "root", "ner=B-X|Entity=(1-x")),
            ":1: .*not closed.*--entity-key",
        ),
        ("# global.columns = ID FORM KIND\n1\ta\tperson\n", ":2: .*column KIND.*--tag-column"),
        ("# global.columns = ID FORM NER\n1\ta\n", ":2: 2 columns"),
    ],
)
def test_ambiguous_annotations_are_errors(tmp_path, content, message):
    with pytest.raises(GraphNerError, match=message):
        read_train_split(tmp_path / "a.conllu", content)


def test_misc_is_read_when_the_first_row_has_a_bare_tag(tmp_path):
    content = build_conllu("O", "_", "O", "O", "B-LOC|SpaceAfter=No")
    assert list_entities(read_train_split(tmp_path / "a.txt", content)) == [("Nord", "LOC")]
    with pytest.raises(GraphNerError, match="--entity-key name or 11"):
        read_train_split(
            tmp_path / "a.txt", format_conllu((1, "Ulm", 0, "root", "name=B-LOC\tB-ORG"))
        )
