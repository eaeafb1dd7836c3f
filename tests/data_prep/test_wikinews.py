"""The Wikinews recipe, on invented pages in the layout of the dump."""

import html
import shlex

import pytest

from data_prep import download, gum, wikinews
from data_prep.cli import main
from tests.helpers.corpus_files import write_file

SENTENCE = "The mayor of Ulm opened a bridge on Monday."
OTHER_SENTENCE = "Ada Berg crossed it first, on a bicycle."
LINK = '<span class="interwiki-link-foreign"><a href="w%3AUlm">Ulm</a></span> '


def format_page(page_id, title, *lines):
    start = f'<doc id="{page_id}" url="https://example.org/?curid={page_id}" title="{title}">'
    return "\n".join([start, f"<h1>{title}</h1>", *lines, "", "</doc>", ""])


@pytest.fixture
def run_recipe(tmp_path):
    """A function that writes pages to the dump, runs the recipe and returns the exit status."""

    def run_with_pages(*pages):
        write_file(tmp_path / "dump" / wikinews.DUMP_DIRECTORY / "wiki_00", "".join(pages))
        return main(
            ["wikinews", "--source", str(tmp_path / "dump"), "--out", str(tmp_path / "out")]
        )

    return run_with_pages


def read_articles(tmp_path):
    return (tmp_path / "out" / "wikinews.txt").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (f"In {LINK}, the mayor of {LINK}opened it.", "In Ulm, the mayor of Ulm opened it."),
        (f"It is {LINK}'s only bridge so far.", "It is Ulm's only bridge so far."),
        ("She told ♡❤Bo &amp; Co♡❤ that it is safe.", "She told Bo & Co that it is safe."),
        (f"Ulm, Germany — {SENTENCE}", SENTENCE),
        (f"<b>((</b>AB<b>))</b> : {SENTENCE}", SENTENCE),
        (f"♡❤♡Ada Berg:♡❤♡ {SENTENCE}", SENTENCE),
        ("♡❤♡WN: Who paid for the new bridge?♡❤♡", "Who paid for the new bridge?"),
    ],
)
def test_markup_is_removed(tmp_path, run_recipe, markup, expected):
    assert run_recipe(format_page(1, "Bridge", html.escape(markup, quote=False))) == 0
    assert read_articles(tmp_path) == [expected]


@pytest.mark.parametrize(
    "line",
    [
        "<h2>What the people of Ulm think of it.</h2>",
        "BULLET::::- A list item that reads like a sentence.",
        "A paragraph that has no final punctuation",
        "♡❤The bridge as it looked last year.♡❤",
        "A Berg, B Dahl, C Eck, D Falk, E Gran (capt).",
        "The bridge leads to , a town on the river.",
        "The bridge leads to [[w:Ulm|Ulm]] and no further.",
        "It has a &lt;![ sign on one of its pillars.",
        "This article uses material from Wikipedia and its authors.",
        "<h2>Sources</h2>\nA report in the local paper, on page two.\n<h2>Reactions</h2>",
    ],
)
def test_only_prose_is_kept(tmp_path, run_recipe, line):
    assert run_recipe(format_page(1, "Bridge", SENTENCE, line, OTHER_SENTENCE)) == 0
    assert read_articles(tmp_path) == [f"{SENTENCE} {OTHER_SENTENCE}"]


def test_skipped_pages_and_paragraphs_are_counted(tmp_path, run_recipe, capsys):
    status = run_recipe(
        format_page(min(wikinews.GUM_PAGE_IDS), "In GUM", OTHER_SENTENCE),
        format_page(1, "Crosswords/2005", OTHER_SENTENCE),
        format_page(2, "Bridge", SENTENCE),
        format_page(3, "Bridge again", SENTENCE),
    )
    assert (status, read_articles(tmp_path)) == (0, [SENTENCE])
    output = capsys.readouterr().out
    assert "1 articles, 9 words" in output
    for reason in ("overlap GUM", "not articles", "duplicate paragraphs", "without new prose"):
        assert f"{reason}, skipped: 1" in output
    assert f"distilbert-NER --unlabeled {shlex.quote(str(tmp_path / 'out'))}" in output
    assert "CC BY 2.5" in (tmp_path / "out" / "README.md").read_text()


def test_order_is_shuffled_and_independent_of_the_dump(tmp_path, run_recipe):
    texts = [f"The mayor opened bridge number {index} today." for index in range(10)]
    pages = [format_page(index, f"Bridge {index}", text) for index, text in enumerate(texts)]
    assert run_recipe(*pages) == 0
    articles = read_articles(tmp_path)
    assert articles != texts
    assert sorted(articles) == texts
    assert run_recipe(*reversed(pages)) == 0
    assert read_articles(tmp_path) == articles


UNCLOSED_PAGE = format_page(1, "Bridge", SENTENCE).replace("</doc>", "")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\nplain text\n", "wiki_00:2: expected <doc id="),
        (UNCLOSED_PAGE, "wiki_00:1: this <doc> has no </doc>"),
        (UNCLOSED_PAGE + format_page(2, "Next"), "wiki_00:1: this <doc> has no </doc>"),
        (format_page(1, "Empty"), "no article with prose"),
    ],
)
def test_invalid_dump_is_rejected(tmp_path, run_recipe, capsys, content, message):
    assert run_recipe(content) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_source_without_a_dump_is_rejected(tmp_path, capsys):
    (tmp_path / "empty").mkdir()
    arguments = ["--source", str(tmp_path / "empty"), "--out", str(tmp_path / "out")]
    assert main(["wikinews", *arguments]) == 1
    assert "no wiki_NN files" in capsys.readouterr().err


def test_checksums_list_the_files_that_the_recipe_reads():
    lines = (download.CHECKSUM_DIRECTORY / "wikinews.txt").read_text().splitlines()
    directory = wikinews.DUMP_DIRECTORY.as_posix()
    expected = [f"{directory}/wiki_{index:02}" for index in range(78)]
    assert [line.split()[0] for line in lines] == expected


def test_gum_page_ids_belong_to_the_pinned_gum_commit():
    assert gum.RECIPE.commit.startswith("72ce5ac1"), "recompute wikinews.GUM_PAGE_IDS"
