"""The HTML report, in a real browser."""

import shutil
from dataclasses import replace

import pytest

from graph_ner.viz.report import render_report
from graph_ner.viz.results import RunResults
from tests.helpers.factories import (
    MARKUP_TOKENS,
    create_error_predictions,
    create_markup_prediction,
    create_multi_type_prediction,
    create_prediction,
    create_token_prediction,
)

sync_api = pytest.importorskip("playwright.sync_api", reason="needs playwright: pip install .[dev]")
expect = sync_api.expect

BROWSER_EXECUTABLES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
HISTORY = [
    {"epoch": 1, "loss": 0.9, "precision": 40.0, "recall": 20.0, "f1": 26.7},
    {"epoch": 2, "loss": float("nan"), "precision": 50.0, "recall": 40.0, "f1": 44.4},
]
CORRECT_PREDICTION = create_prediction(
    ["In", "Tromsø", "!"], [(1, 2, "GPE")], [(1, 2, "GPE")], text="In Tromsø!"
)


@pytest.fixture(scope="module")
def browser():
    executable = next(filter(None, map(shutil.which, BROWSER_EXECUTABLES)), None)
    if executable is None:
        pytest.skip("needs Chromium or Chrome on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=OFFLINE_FLAGS)


@pytest.fixture
def open_report(browser, tmp_path):
    """A function that opens a report. A console message or a second URL fails the test."""
    path, page = tmp_path / "report.html", browser.new_page()
    console_messages, requests = [], set()
    page.on("console", lambda message: console_messages.append(message.text))
    page.on("pageerror", console_messages.append)
    page.on("request", lambda request: requests.add(request.url.partition("#")[0]))

    def render_and_open(*runs, fragment=""):
        path.write_text(render_report(*runs), encoding="utf-8")
        page.goto(path.as_uri() + fragment)
        return page

    yield render_and_open
    page.close()
    assert console_messages == []
    assert requests == {path.as_uri()}


def get_listed_indices(page):
    return [int(text[1:]) for text in page.locator("article > header > b").all_text_contents()]


def test_pagination_filters_and_search_select_sentences(open_report):
    predictions = [CORRECT_PREDICTION, create_error_predictions(), *[CORRECT_PREDICTION] * 43]
    page = open_report(RunResults("run", "dev", predictions, history=HISTORY))
    assert get_listed_indices(page) == list(range(40))
    assert page.locator(".chart circle").count() == 3 * 2 + 1
    page.get_by_role("button", name="Last").click()
    assert get_listed_indices(page) == list(range(40, 45))

    page.select_option("[name=outcome]", "FN:no node")
    assert get_listed_indices(page) == [1]
    assert page.locator("article .bar:not(.dimmed)").all_text_contents() == ["✗ GPEFN no node"]
    page.select_option("[name=type]", label="PER")
    assert get_listed_indices(page) == []

    page.get_by_title("gold GPE, predicted PER: 1").click()
    expect(page.locator("#count")).to_have_text("1 of 45 sentences, 1 matching entity")
    assert page.locator("article .bar:not(.dimmed)").all_text_contents() == ["✗ PERshould be GPE"]
    page.go_back()
    expect(page.locator("article")).to_have_count(0)

    page.get_by_role("button", name="Clear filters").click()
    for query, expected in [("NEW yörk", [1]), ("#44", [44]), ("(", [])]:
        page.fill("[name=query]", query)
        assert get_listed_indices(page) == expected
    page.fill("[name=query]", "sø!")
    assert page.locator("article").first.locator("mark").all_text_contents() == ["Tromsø", "!"]


def test_hovering_over_a_node_shows_its_labels_span_and_siblings(open_report):
    page = open_report(RunResults("run", "dev", [create_error_predictions(), CORRECT_PREDICTION]))
    page.locator("article").first.click()
    assert page.locator("#trees .node").count() == len(create_error_predictions().nodes)
    page.locator("#trees .node.predicted", has_text="NPORG").hover()
    assert page.locator("#tip .count-bar").all_text_contents() == ["ORG0.75", "(none)0.25"]
    expect(page.locator("#tip")).to_contain_text("right sibling PP in Ulm")
    assert page.locator("#trees .sibling").all_text_contents() == ["PP"]

    def get_highlighted_words(selector):
        area = page.locator(selector).bounding_box()
        words = page.locator("#trees .word").all()
        boxes = [(word.text_content(), word.bounding_box()) for word in words]
        return [
            text
            for text, box in boxes
            if 0 < box["x"] + box["width"] / 2 - area["x"] < area["width"]
        ]

    assert get_highlighted_words(".active-span") == ["the", "New", "York", "Library"]
    assert get_highlighted_words(".sibling-span") == ["in", "Ulm"]
    page.keyboard.press("ArrowRight")
    page.reload()
    expect(page.locator("#viewer-title")).to_have_text("Sentence 1")
    page.keyboard.press("Escape")
    expect(page.locator("#viewer")).to_be_hidden()


def test_markup_is_escaped(open_report):
    page = open_report(
        RunResults("</title>$script", "<i>dev", [create_markup_prediction()]),
        fragment="#open=0&type=9&run=4",
    )
    for selector in ("article", "#trees"):
        assert page.locator(f"{selector} .word").all_text_contents() == MARKUP_TOKENS
    assert page.title().startswith("</title>$script")
    assert page.locator("img").count() == 0
    assert set(page.locator(".type").all_text_contents()) == {"</script>", "$x$", "[red]"}


def test_comparison_lists_both_runs_and_filters_by_difference(open_report):
    false_negative = create_token_prediction(
        CORRECT_PREDICTION.sentence.tokens, CORRECT_PREDICTION.sentence.entities
    )
    tree_run = RunResults(
        "trees", "dev", [CORRECT_PREDICTION, CORRECT_PREDICTION], uses_siblings=False
    )
    page = open_report(tree_run, RunResults("tagger", "dev", [CORRECT_PREDICTION, false_negative]))
    assert get_listed_indices(page) == [1]
    assert page.locator("article h3").all_text_contents() == ["treesno errors", "tagger1 error"]
    page.select_option("[name=difference]", label="Better: tagger")
    assert get_listed_indices(page) == []
    page.select_option("[name=difference]", label="Better: trees")
    page.locator("article").click()
    expect(page.locator("#trees figure").last).to_contain_text("There is no tree.")
    page.locator("#trees .node.predicted").hover()
    expect(page.locator("#tip")).to_be_visible()
    assert page.locator("#trees .sibling").count() == 0


def test_raw_text_empty_sentence_and_deep_tree_are_rendered(open_report):
    deep = create_prediction(["word"] * 2100, proposed=[(0, 1, "A")], shape="right-branching")
    unclassified = replace(
        create_prediction(proposed=[(4, 6, "A")]), nodes=None, probabilities=None
    )
    page = open_report(
        RunResults(
            "run", "text", [create_token_prediction([]), unclassified, deep], has_gold=False
        ),
        fragment="#open=0",
    )
    assert page.locator("#confusion, .metrics, .error").count() == 0
    page.keyboard.press("ArrowRight")
    assert page.locator("#trees .bar").all_text_contents() == ["A 0.75"]
    page.keyboard.press("ArrowRight")
    assert page.locator("#trees .node").count() == len(deep.nodes)


def test_node_shows_all_of_its_types(open_report):
    page = open_report(RunResults("run", "", [create_multi_type_prediction()]), fragment="#open=0")
    node = page.locator("#trees .node.predicted")
    expect(node.locator("b")).to_have_text(["LOC 0.75", "ORG 0.75", "PER 0.75"])
    expect(node.locator("b.strikethrough")).to_have_text("PER 0.75")
    node.hover()
    expect(page.locator("#tip")).to_contain_text("Decoding dropped this PER.")
