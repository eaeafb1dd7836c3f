"""The recipes, on synthetic files in the layout of each corpus."""

import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from data_prep import craft, download, wnut17
from data_prep.cli import RECIPES, main
from tests.helpers.corpus_files import (
    format_conll2012,
    format_conllu,
    list_entities,
    load_splits,
    write_file,
)

SPLITS = ("train", "dev", "test")


def run_recipe(*arguments):
    return main([str(argument) for argument in arguments])


def test_gum_joins_entities_with_trees(tmp_path, capsys):
    source = tmp_path / "gum"
    listing = "".join(f"## {split}\n\n  * GUM_a_{split}\n  * GUM_reddit_x\n" for split in SPLITS)
    write_file(source / "splits.md", listing + "## test2\n  * GENTLE_x\n")
    for split in SPLITS:
        rows = (1, "Ulm", 0, "root", "Entity=(1-org(2-place)"), (2, "AG", 1, "flat", "Entity=1)")
        write_file(source / f"dep/GUM_a_{split}.conllu", format_conllu(*rows))
        write_file(source / f"const/GUM_a_{split}.ptb", "(ROOT\n (NP (NNP Ulm) (NNP AG)))")
    assert run_recipe("gum", "--source", source, "--out", tmp_path / "out") == 0
    corpus = load_splits(tmp_path / "out")
    assert (corpus.trees, corpus.notes) == ("corpus", [])
    assert list_entities(corpus.splits["test"]) == [("Ulm AG", "org"), ("Ulm", "place")]
    assert "no words, skipped: 3" in capsys.readouterr().err


def test_craft_aligns_mentions_with_trees(tmp_path, capsys):
    source, text = tmp_path / "craft", 'Title\n\n"Mice" (Sox2)\n'
    trees = (
        "( (TITLE (NN Title)) )\n( (S (NP-SBJ (-NONE- *)) (`` ``) (NNS Mice) ('' '') "
        "(PRN (-LRB- -LRB-) (NN Sox2) (-RRB- -RRB-))) )\n"
    )
    mentions = {"NCBITaxon": [(8, 12)], "PR": [(15, 18)], "SO": [(0, 5), (8, 12)], "CL": [(0, 12)]}
    for split in SPLITS:
        write_file(source / f"articles/ids/craft-ids-{split}.txt", "1\n")
    write_file(source / "articles/txt/1.txt", text)
    write_file(source / "structural-annotation/treebank/penn/1.tree", trees)
    for name in craft.ONTOLOGIES:
        parts = mentions.get(name, [])
        spans = "".join(f'<span start="{start}" end="{end}"/>' for start, end in parts)
        words = " ... ".join(text[start:end] for start, end in parts)
        mention = f"<annotation>{spans}<spannedText>{words}</spannedText></annotation>"
        directory = source / "concept-annotation" / name / name / "knowtator"
        write_file(
            directory / "1.txt.knowtator.xml", f"<annotations>{mention * bool(parts)}</annotations>"
        )
    assert run_recipe("craft", "--source", source, "--out", tmp_path / "out") == 0
    sentences = load_splits(tmp_path / "out").splits["dev"]
    assert sentences[1].tokens == ('"', "Mice", '"', "(", "Sox2", ")")
    assert list_entities(sentences) == [("Mice", "NCBITaxon")]
    unaligned = [
        sentence.text[start:end] for sentence in sentences for start, end, _ in sentence.unaligned
    ]
    assert unaligned == ['Title\n\n"Mice', "Sox"]
    assert "discontinuous mentions, skipped: 3" in capsys.readouterr().err


@pytest.fixture
def wnut17_source(tmp_path):
    for name in wnut17.SPLIT_FILES.values():
        write_file(tmp_path / "tweets" / name, "#Ulm\tB-location\n\t\nhi\tO\n")
    return tmp_path / "tweets"


def test_recipe_overwrites_only_its_previous_output(tmp_path, wnut17_source, capsys):
    user_file = write_file(tmp_path / "mine" / "train.jsonl", "my work")
    (tmp_path / "link").symlink_to(wnut17_source)
    for output_directory in (
        wnut17_source,
        wnut17_source / "out",
        tmp_path,
        tmp_path / "link",
        user_file.parent,
    ):
        assert run_recipe("wnut17", "--source", wnut17_source, "--out", output_directory) == 1
        assert "Choose an" in capsys.readouterr().err
    assert (user_file.read_text(), len(list(wnut17_source.iterdir()))) == ("my work", 3)
    for _ in range(2):
        assert run_recipe("wnut17", "--source", wnut17_source, "--out", tmp_path / "out") == 0
    assert list_entities(load_splits(tmp_path / "out").splits["train"]) == [("#Ulm", "location")]


@pytest.mark.parametrize("corpus", RECIPES)
def test_invalid_source_is_rejected_and_nothing_is_written(tmp_path, capsys, corpus):
    (tmp_path / "empty").mkdir()
    assert run_recipe(corpus, "--source", tmp_path / "empty", "--out", tmp_path / "out") == 1
    assert "No such file" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.fixture
def mirror(tmp_path, wnut17_source, monkeypatch):
    """The URL of a loopback server for `wnut17_source`, and the paths requested from it."""
    requested_paths = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requested_paths.append(self.path)

    checksums = [
        f"{path.name} {hashlib.sha256(path.read_bytes()).hexdigest()}\n"
        for path in wnut17_source.iterdir()
    ]
    monkeypatch.setattr(
        download,
        "CHECKSUM_DIRECTORY",
        write_file(tmp_path / "wnut17.txt", "".join(checksums)).parent,
    )
    monkeypatch.setattr(download, "MAX_RETRIES", 0)
    monkeypatch.setenv("GRAPH_NER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=wnut17_source)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", requested_paths
        server.shutdown()


def test_download_is_verified_and_cached(tmp_path, wnut17_source, mirror, capsys):
    url, requested_paths = mirror
    command = ("wnut17", "--mirror", url, "--out", tmp_path / "out")
    path = wnut17_source / wnut17.SPLIT_FILES["dev"]
    valid_content = path.read_bytes()
    path.unlink()
    assert run_recipe(*command) == 1
    assert "404" in capsys.readouterr().err
    write_file(path, valid_content + b"more\tO\n")
    assert run_recipe(*command) == 1
    assert "checksum mismatch" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
    write_file(path, valid_content)
    assert run_recipe(*command) == 0
    assert len(load_splits(tmp_path / "out").splits["dev"]) == 2
    requested_paths.clear()
    assert run_recipe(*command) == 0
    assert not requested_paths


PARSE = """(TOP (S (EDITED (NP-SBJ (PRP I)))
        (NP-SBJ (NNP Ada))
        (VP (VBD met) (NP (-NONE- *)) (NP (NNP Bo-LRB-b-RRB-)))))

(TOP (EDITED (UH uh)))
"""
ONLY_EDITS = "x  0  0  [WORD]  XX  (TOP*)  -  -  -  -  *  -\n\n#end"


@pytest.fixture
def release(tmp_path):
    """The arguments of the OntoNotes recipe, and the `.parse` file."""
    name = "english/annotations/bc/cnn/00/cnn_0001"
    for kind in ("gold", "auto"):
        rows = format_conll2012("x", "[WORD] " * 3, auto=kind == "auto").replace("#end", ONLY_EDITS)
        write_file(tmp_path / f"skel/v4/data/development/data/{name}.v4_{kind}_skel", rows)
    parse = write_file(tmp_path / f"ldc/data/files/data/{name}.parse", PARSE)
    directories = ("--ldc", tmp_path / "ldc", "--skeletons", tmp_path / "skel")
    return ("ontonotes", *directories, "--out", tmp_path / "out"), parse


@pytest.mark.parametrize("trees", ["gold", "auto"])
def test_ontonotes_fills_in_the_words(tmp_path, release, trees):
    assert run_recipe(*release[0]) == 0
    sentences = load_splits(tmp_path / "out", trees=trees).splits["dev"]
    assert [sentence.tokens for sentence in sentences] == [("Ada", "met", "Bo(b)"), ("nullp",)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("VBD", "VBZ", "gold_skel:3: the tag is VBD, but 'met'"),
        ("(NP (-NONE- *))", "(DT a)", "gold_skel:2: 3 tokens, but the tree at"),
        ("(TOP (EDITED (UH uh)))", "", "2 sentences, but"),
    ],
)
def test_ontonotes_rejects_a_mismatched_release(tmp_path, release, capsys, old, new, message):
    arguments, parse = release
    write_file(parse, PARSE.replace(old, new))
    assert run_recipe(*arguments) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
