import textwrap

import pytest

from graph_ner.text import line_joining
from graph_ner.text.line_joining import LineJoiner
from graph_ner.text.splitting import Splitter

PARAGRAPH = (
    "The well-known harbour of Port Louis was rebuilt by Grace Brewster Hopper and the Royal Bank "
    "of Scotland in 1950. Dr. Alan M. Turing, who had served with the U.S. Navy, called it a "
    "long-awaited success. Ships from New Zealand and South Africa now stop there every week, and "
    "the city council plans a second pier for the fishing fleet."
)
# One string for each record; a line end inside one is soft.
RECORDS = {
    "uneven": ["The pier was opened by Admiral Grace\nHopper and the Bank of\nItaly in San\nRemo."],
    "two lines": ["Yesterday we met Grace\nHopper in Rome."],
    "title and name": ["President Grace\nHopper signed the order."],
    "title in a heading": ["President Hopper", "Hopper was born in Rome."],
    "heading before a name": ["Report on the visit to Rome", "Grace Hopper arrived on Monday."],
    "two texts": ["Grace Hopper lived in New Haven and in Rome", "Alan Turing was born in Pisa."],
    "long name": ["The pier was opened by Grace\nBrewster Hopper in May."],
    "headlines with a full stop": [
        "Hopper meets Turing in Rome",
        "Olivetti unveils new laptop",
        "Floods hit northern Italy",
        "Fiat shares fall.",
    ],
    "pdf": [
        "1 Introduction",
        "The subject has been studied in depth since the First Message\n"
        "Understanding Conference (Hopper and Turing,\n"
        "1996). Recent work at the University of\nPisa uses neural networks.",
    ],
    "signature": ["Kind regards,", "Grace Hopper", "Head of Research", "Remington Rand Inc."],
    "contact": ["Thanks,", "Grace Hopper", "grace@example.org", "www.example.org"],
    "address": ["Grace Hopper", "12 Harbour Road,", "Port Louis", "Mauritius"],
    "salutation": ["Dear Grace,", "thanks for the notes on Rome."],
    "headers": ["From: Grace Hopper", "To: Alan Turing", "Subject: the pier", "It is open."],
    "chat": ["[10:02] grace: are you in", "[10:03] alan: in Rome", "<bo> me too."],
    "table": ["| Name | City |", "|---|---|", "| Grace | Rome |", "Alan\tPisa", "Bo\tUlm"],
    "heading": ["Early life in Rome", "Hopper was born near the harbour and went to school there."],
    "markdown heading": ["# A history of the", "harbour."],
    "list": [
        "We invited:",
        "- Grace Hopper, who works for the Bank of\n  Italy in Rome",
        "- Alan Turing",
        "1. Bo Lind",
        "2. Ines Ruiz.",
    ],
    "hanging indent": ["* The loan came from Goldman\n  Sachs", "* Grace Hopper", "  Rome"],
    "mixed case": ["We won!", "so good", "Rome is hot", "me too.", "ok then", "Bo left", "oh no."],
    "headlines": ["Hopper visits New York", "Turing wins in Pisa", "Bank of Italy cuts rates"],
    "lower case": ["just landed in rome", "grace is late again", "who wants pizza", "so tired."],
    "sentences": ["Grace moved to the U.S.", "Alan stayed in Pisa.", "", " ", "Bo left."],
    "chinese": ["他昨天下午在北京大学见到了来自中国人民\n银行的李明先生。", "", "李明", "北京"],
}


@pytest.fixture(scope="module")
def splitter():
    return Splitter("en")


def get_tokens(splitter, text):
    return [sentence.tokens for _, sentence in splitter.split(text)]


def join_lines(text):
    return [record for _, record in LineJoiner().join(enumerate(text.split("\n"), 1))]


@pytest.mark.parametrize("records", RECORDS.values(), ids=RECORDS)
def test_line_joiner_and_splitter_agree_on_hard_breaks(splitter, records):
    text = "\n".join(records)
    assert join_lines(text) == records
    expected = [
        tokens for record in records for tokens in get_tokens(splitter, record.replace("\n", " "))
    ]
    for line_end in ("\n", "\r\n"):
        assert get_tokens(splitter, text.replace("\n", line_end)) == expected


@pytest.mark.parametrize("prefix", ["", "    ", "> ", "> > "])
def test_tokens_are_independent_of_the_wrapping_width(splitter, prefix):
    expected = get_tokens(splitter, PARAGRAPH)
    for width in range(30, 101, 3):
        text = textwrap.fill(PARAGRAPH, width, initial_indent=prefix, subsequent_indent=prefix)
        assert get_tokens(splitter, text) == expected, text
        assert [
            tokens for record in join_lines(text) for tokens in get_tokens(splitter, record)
        ] == expected


def test_heading_and_signature_are_not_joined_to_a_wrapped_paragraph():
    records = ["Port Louis", textwrap.fill(PARAGRAPH, 60), "Grace Hopper", "Remington Rand"]
    assert join_lines("\n".join(records)) == records


def test_records_are_independent_of_the_batch_size(monkeypatch):
    blocks = ["\n".join(records) for records in RECORDS.values()]
    text = "\n\n".join(f"{block}\n{textwrap.fill(PARAGRAPH, 50)}" for block in blocks)
    expected = join_lines(text)
    monkeypatch.setattr(line_joining, "BATCH_LINES", 7)
    assert join_lines(text) == expected
    assert "\n".join(expected) == text


def test_long_paragraph_is_split_into_bounded_records(monkeypatch):
    monkeypatch.setattr(line_joining, "MAX_RECORD_LINES", 20)
    lines = iter(enumerate(textwrap.wrap(f"{PARAGRAPH} " * 200, 40), 1))
    line_number, record = next(LineJoiner().join(lines))
    assert line_number == 1
    assert 20 <= len(record.splitlines()) <= 40
    assert next(lines)[0] < 1000
