"""Column layouts and tag notations of published corpora and of annotation tools."""

import pytest

from graph_ner.errors import GraphNerError
from graph_ner.spans import Span
from tests.helpers.corpus_files import list_entities, load_splits, read_train_split, write_file

SENTENCES = [
    [("Ada", "B-PER"), ("Lee", "I-PER"), ("left", "O"), ("early", "O")],
    [("Ulm", "B-LOC"), ("is", "O"), ("old", "O")],
]
EXPECTED = [
    (("Ada", "Lee", "left", "early"), (Span(0, 2, "PER"),)),
    (("Ulm", "is", "old"), (Span(0, 1, "LOC"),)),
]
TAG_NAMES = ["O", "B-PER", "I-PER", "B-LOC"]


def build_table(row, *, header=None, comment=None, blank_lines=True):
    """Format `row` for each token. `s` and `i` are the sentence and token numbers, from 1."""
    lines, row_index = [header] if header else [], 0
    for s, sentence in enumerate(SENTENCES, 1):
        text = " ".join(word for word, _ in sentence)
        if comment:
            lines.append(comment.format(s=s, text=text))
        for i, (word, tag) in enumerate(sentence, 1):
            role, _, label = tag.partition("-")
            fields = {
                "n": row_index,
                "start": 6 * row_index,
                "end": 6 * row_index + len(word),
                "name": ("north", "south")[s - 1],
                "sparse": f"Sentence: {s}" if i == 1 else "",
                "flag": "EndOfSentence" if i == len(sentence) else "_",
                "suffixed": f"{label}_{role}" if label else "O",
                "bare": label or "O",
                "blank": tag if label else "",
                "code": TAG_NAMES.index(tag),
            }
            lines.append(row.format(s=s, i=i, w=word, t=tag, text=text, **fields))
            row_index += 1
        lines += [""] * blank_lines
    return "\n".join(lines) + "\n"


def build_dense_table(row, header=None):
    return build_table(row, header=header, blank_lines=False)


def read_tokens_and_entities(path, content, **options):
    return [
        (sentence.tokens, sentence.entities)
        for sentence in read_train_split(path, content, **options)
    ]


LAYOUTS = {
    "WebAnno TSV 2": build_table("{s}-{i}\t{w}\t{t}", comment="#id={s}\n#text={text}"),
    "compound ids, no blank lines": build_dense_table("d1.s{s}.t{i}\t{w}\t{t}"),
    "string sentence id": build_table("s{s}\t{w}\t{t}"),
    "string sentence id, no blank lines": build_dense_table("s{s}\t{w}\t{t}"),
    "id without digits": build_dense_table("{name}\t{w}\t{t}"),
    "document, sentence and token ids": build_dense_table("report\t{s}\t{i}\t{w}\t{t}"),
    "offsets first": build_table("{start}-{end}\t{w}\t{t}"),
    "offsets after the token": build_table("{w}\tfile7\t{start}\t{end}\t{t}"),
    "sentence id last": build_dense_table("{w}\t{t}\t{s}"),
    "sentence text first": build_dense_table("{text}\t{w}\t{t}"),
    "sentence text named text": build_dense_table("{text},{w},{t}", "text,token,label"),
    "part of speech first": build_table("NN {w} {t}"),
    "tag first": build_table("{t}\t{w}"),
    "tag first, without prefixes": build_table("{bare}\t{w}"),
    "tag before the token": build_table("{i}\t{t}\t{w}"),
    "Universal NER": build_table("{i}\t{w}\t{t}\t-\tmaria", comment="# text = {text}"),
    "MultiCoNER": build_table("{w} _ _ {t}", comment="# id 7c1f-{s}\tdomain=en"),
    "WikiNEuRal": build_table("{i}\t{w}\t{t}", comment=""),
    "CoreNLP": build_table("{i}\t{w}\t{w}\tNN\t{bare}\t0\tdep"),
    "Kaggle": build_dense_table("{sparse},{w},NN,{t}", "Sentence #,Word,POS,Tag"),
    "Kaggle without header": build_dense_table("{sparse},{w},NN,{t}"),
    "sentence_num": build_dense_table("{s},{w},{t}", "sentence_num,word,tag"),
    "unknown sentence column": build_dense_table("{w},u{s},{t}", "word,utterance,tag"),
    "unknown column of names": build_dense_table("{w},{t},{name}", "word,tag,utterance"),
    "page numbers": "page,word,tag\n1,Ada,B-PER\n2,Lee,I-PER\n2,left,O\n2,early,O\n\n"
    "2,Ulm,B-LOC\n2,is,O\n2,old,O\n",
    "document column only": build_dense_table("{name},{w},{t}", "doc_id,word,tag"),
    "token index after the token": build_dense_table("{w},{i},{t}", "word,token_id,tag"),
    "pandas index": build_dense_table("{n},{s},{w},{t}", ",sentence_id,words,labels"),
    "pandas index, no header": build_dense_table("{n},{s},{w},{t}"),
    "pandas default names": build_table("{n}\t{w}\t{t}", header="\t0\t1"),
    "token column of indices": build_dense_table("{i},{w},{t}", "token,text,tag"),
    "header in German": build_dense_table("{s};{w};{t}", "Satz;Wort;Klasse"),
    "repeated header": build_table("{w},{t}", comment="word,tag", blank_lines=False),
    "HIPE": build_dense_table("{w}\t{t}\t_\t_\t{flag}", "TOKEN\tNE-COARSE-LIT\tNE-FINE\tNEL\tMISC"),
    "flags first": build_dense_table("{flag}\t{w}\t{t}", "MISC\tTOKEN\tNE-COARSE-LIT"),
    "lower-case flags": build_dense_table("{w}\t{t}\t{flag}").replace("EndOfS", "endofs"),
    "upper-case flags": build_dense_table("{w}\t{t}\t{flag}").replace("OfSentence", "OFSENTENCE"),
    "suffixed tags": build_table("{i}\t{w}\t{suffixed}"),
    "suffixed tags, hyphen outside": build_table("{w}\t{suffixed}").replace("\tO", "\t-"),
    "underscore outside": build_table("{w}\t{t}\t_").replace("\tO", "\t_"),
    "empty outside": build_table("{w},{blank}", header="word,tag"),
    "WikiANN": build_table("en:{w}\t{t}"),
    "sentence rows": "text,labels\nAda Lee left early,B-PER I-PER O O\nUlm is old,B-LOC O O\n",
    "sentence rows, no header": "7\tAda Lee left early\tB-PER I-PER O O\n9\tUlm is old\tB-LOC O O",
    "sentence rows, commas": 'sentence,word_labels\nAda Lee left early,"B-PER,I-PER,O,O"\n'
    'Ulm is old,"B-LOC,O,O"\n',
    "Python lists": ",tokens,ner_tags\n"
    "0,\"['Ada', 'Lee', 'left', 'early']\",\"['B-PER', 'I-PER', 'O', 'O']\"\n"
    "1,\"['Ulm', 'is', 'old']\",\"['B-LOC', 'O', 'O']\"\n",
    "JSON lists": 'tokens\ttags\n["Ada", "Lee", "left", "early"]\t["B-PER", "I-PER", "O", "O"]\n'
    '["Ulm", "is", "\\u006fld"]\t["B-LOC", "O", "O"]\n',
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "corpus.txt"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_parse_to_the_same_sentences(path, layout):
    assert read_tokens_and_entities(path, LAYOUTS[layout]) == EXPECTED


@pytest.mark.parametrize("row", ["s1\t{}\t{}", "4-{i}\t{}\t{}", "1{i}\t{}\t{}", "x\t{}\t{}"])
def test_ids_are_recognized_in_a_short_file(path, row):
    content = "\n".join(row.format(*pair, i=i) for i, pair in enumerate(SENTENCES[1], 1))
    assert read_tokens_and_entities(path, content) == EXPECTED[1:]


@pytest.mark.parametrize(
    "content",
    [
        build_table("{w}\t{code}"),
        build_table("{code}\t{w}"),
        build_table("{w} NN B-NP {code}"),
        build_dense_table("{s},{w},{code}.0,NN", "sentence,word,ner,tag"),
        "tokens,pos_tags,ner_tags\n\"['Ada' 'Lee'\n 'left' 'early']\",[9 9 8 7],[1 2 0 0]\n"
        "['Ulm' 'is' 'old'],[9 8 7],[3 0 0]\n",
    ],
)
def test_integer_tags_require_tag_names(path, content):
    with pytest.raises(GraphNerError, match=r"corpus\.txt:\d: .*--tag-names"):
        read_train_split(path, content)
    assert read_tokens_and_entities(path, content, tag_names=",".join(TAG_NAMES)) == EXPECTED
    with pytest.raises(GraphNerError, match="has no name: --tag-names has 3 names"):
        read_train_split(path, content, tag_names=",".join(TAG_NAMES[:3]))


def test_types_without_prefixes_may_contain_punctuation(path):
    content = "Ada\tperson-artist/author\nLee\tperson-artist/author\nsent\tO\nit\te-mail\n"
    assert list_entities(read_train_split(path, content)) == [
        ("Ada Lee", "person-artist/author"),
        ("it", "e-mail"),
    ]


@pytest.mark.parametrize("title", ["My corpus\n\n", "MY\tDATA\n\n", "MY DATA\n", "Wort\tKlasse\n"])
def test_possible_title_above_unprefixed_tags_is_rejected(path, title):
    content = build_table("{w}\t{bare}")
    assert read_tokens_and_entities(path, content) == EXPECTED
    with pytest.raises(GraphNerError, match=r"corpus\.txt:1: .*may be a title.*--tag-column 2"):
        read_train_split(path, title + content)
    assert read_train_split(path, title + content, tag_column=2)[0].tokens[0] == title.split()[0]


def test_label_studio_types_and_tokens_may_contain_spaces(path):
    content = "-DOCSTART- -X- O\nAda -X- _ B-Given Name\nin -X- _ O\nSan Remo -X- _ B-Home Town\n"
    assert list_entities(read_train_split(path, content)) == [
        ("Ada", "Given Name"),
        ("San Remo", "Home Town"),
    ]


def test_hipe_comments_name_documents_and_flags_do_not_split_entities(path):
    content = (
        "TOKEN\tNE-COARSE-LIT\tMISC\n# hipe2022:document_id = d1\nSt.\tB-loc\tEndOfSentence\n"
        "# segment = 2\nGallen\tI-loc\tNoSpaceAfter|EndOfSentence\nYes\tO\t_\n"
        "# hipe2022:document_id = d2\nNo\tO\t_\n"
    )
    assert [
        (sentence.tokens, sentence.document) for sentence in read_train_split(path, content)
    ] == [
        (("St.", "Gallen"), "d1"),
        (("Yes",), "d1"),
        (("No",), "d2"),
    ]


def test_sentence_row_may_start_with_a_hash(path):
    content = LAYOUTS["sentence rows"] + "# 1 in Ulm,O O O B-LOC\n"
    assert read_train_split(path, content)[2].tokens == ("#", "1", "in", "Ulm")


def test_extra_blank_line_does_not_disable_sentence_ids(path):
    content = "Satz;Wort;Klasse\n1;a;O\n1;b;O\n\n1;c;O\n2;d;B-X\n2;e;O\n3;f;O\n3;g;O\n"
    assert [sentence.tokens for sentence in read_train_split(path, content)][-2:] == [
        ("d", "e"),
        ("f", "g"),
    ]


def test_language_prefix_is_removed_only_if_most_tokens_have_it(path):
    assert read_train_split(path, "re:Invent\tB-EVENT\nopens\tO\n")[0].tokens == (
        "re:Invent",
        "opens",
    )
    notes = load_splits(write_file(path, LAYOUTS["WikiANN"])).notes
    assert notes[0].startswith("files with a language prefix")


@pytest.mark.parametrize("second_layer", ["{t}", "{bare}", "{suffixed}", "{blank}\t_"])
def test_second_tag_column_in_any_notation_requires_an_option(path, second_layer):
    content = build_table("{w}\t{t}\t" + second_layer)
    with pytest.raises(GraphNerError, match="--tag-column 2 or 3"):
        read_train_split(path, content)
    assert read_tokens_and_entities(path, content, tag_column=3) == EXPECTED


def test_entity_key_selects_a_named_column(path):
    content = build_table("{w}\tO\t{t}", header="TOKEN\tNE-COARSE-LIT\tNE-FINE-LIT")
    assert read_tokens_and_entities(path, content, entity_key="ne-fine-lit") == EXPECTED
    with pytest.raises(GraphNerError, match="--entity-key NE: no such column"):
        read_train_split(path, content, entity_key="NE")


@pytest.mark.parametrize(
    "content",
    [
        build_table("{i}\tNN\t{t}"),
        build_table("{s}-{i}\t{start}\t{t}"),
        build_dense_table("{n}\t{t}"),
        build_dense_table("s{s}\t{t}"),
        build_dense_table("{text}\t{t}"),
        "".join(f"{chr(0x4E00 + i)}\t{'abc'[i % 3]}\tO\n" for i in range(200)),
    ],
    ids=["part of speech", "ids", "index", "sentence ids", "sentences", "unique values"],
)
def test_ambiguous_token_column_requires_an_option(path, content):
    with pytest.raises(GraphNerError, match=r"corpus\.txt:1: .*--token-column"):
        read_train_split(path, content)
    assert (
        read_train_split(path, content, token_column=1)[0].tokens[0] == content.partition("\t")[0]
    )


@pytest.mark.parametrize(
    "content",
    [
        build_dense_table("{t}\t_\t{flag}", "NE-COARSE-LIT\tNEL-LIT\tMISC"),
        build_dense_table("{t}\t{name}\t_", "NE-COARSE-LIT\tNEL-LIT\tMISC"),
        build_dense_table("{t}\t{flag}", "NE-COARSE-LIT\tMISC"),
        build_dense_table("{t}\t_\t{flag}"),
    ],
)
def test_hipe_file_without_token_column_is_rejected(path, content):
    with pytest.raises(GraphNerError, match="no column looks like tokens"):
        read_train_split(path, content)


def test_token_column_overrides_the_header_and_is_validated(path):
    content = build_table("{w}s\t{w}\t{t}", header="word\tlemma\ttag")
    assert read_tokens_and_entities(path, content, token_column=2) == EXPECTED
    with pytest.raises(GraphNerError, match=r"--token-column 4: .* has 3 columns"):
        read_train_split(path, content, token_column=4)
    with pytest.raises(GraphNerError, match="its tokens are in column 3"):
        read_train_split(path, content, token_column=3, tag_column=3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,tags\nAda left.,B-PER O O\n", ":2: 2 tokens in column 1, but 3 tags"),
        ("a\tO\nb\tO\nSan Remo\tB-LOC I-LOC\n", ":3: 'B-LOC I-LOC' is not an entity tag"),
        ("a\tPER_B\nb\tO\nc\tPER\n", ":3: 'PER' is not an entity tag"),
        ("a\tB-PER\nb\tO\nc\tPER_I\n", ":3: 'PER_I' is not an entity tag"),
        ("a\tPER\nb\tO\nc\tB-LOC\n", ":1: 'PER' is not an entity tag"),
        ("a\t_\nb\t_\n", ":1: '_' is not an entity tag"),
        ("a\tNN\tx\nb\tVB\ty\n", ":1: .*--tag-column"),
    ],
)
def test_invalid_tag_error_names_the_line(path, content, message):
    with pytest.raises(GraphNerError, match=message):
        read_train_split(path, content)
