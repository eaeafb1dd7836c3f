"""The documentation: its links, its file paths, the API reference and the extension examples."""

import inspect
import re
from operator import attrgetter

import pytest

import graph_ner
from graph_ner.config import DataOptions
from graph_ner.corpora.loading import load_corpus
from graph_ner.corpora.readers import formats
from graph_ner.inference.results import Entity
from graph_ner.spans import Span
from graph_ner.training.callbacks import Callback
from graph_ner.training.trainer import Trainer
from tests.helpers.paths import PROJECT_ROOT
from tests.helpers.samples import TINY_OPTIONS

DOCS_DIRECTORY = PROJECT_ROOT / "docs"
PAGES = [PROJECT_ROOT / "README.md", *sorted(DOCS_DIRECTORY.glob("*.md"))]
CODE_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)

for_each_page = pytest.mark.parametrize("page", PAGES, ids=attrgetter("name"))


def read_prose(page):
    """Return the text of `page` without its fenced code blocks."""
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def list_anchors(page):
    """Return the anchor that GitHub generates for each heading of `page`."""
    headings = re.findall(r"(?m)^#+ (.+)", read_prose(page))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def list_relative_links(page):
    prose = re.sub(r"`[^`]*`", "", read_prose(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]


def find_broken_links(page):
    broken_links = []
    for link in list_relative_links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            broken_links.append(link)
    return broken_links


def list_documented_names(heading):
    """Return the names in the first column of the table under `heading` in api.md."""
    section = read_prose(DOCS_DIRECTORY / "api.md").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    cells = re.findall(r"(?m)^\| (`.*?) \|", section)
    names = [name for cell in cells for name in re.findall(r"`\**([\w.]+)", cell)]
    assert names
    return names


def find_example(marker):
    """Return the one Python block of extending.md that starts with `marker`."""
    text = (DOCS_DIRECTORY / "extending.md").read_text(encoding="utf-8")
    (code,) = (code for _, code in CODE_BLOCK.findall(text) if code.startswith(marker))
    return code


def test_broken_links_and_anchors_are_detected(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `--run` option\n```sh\n# comment\n```\n"
        "[a](#the---run-option) [b](page.md) `[c](code)` [d](#comment) [e](missing.md)\n"
    )
    assert find_broken_links(page) == ["#comment", "missing.md"]


@for_each_page
def test_relative_links_resolve(page):
    assert find_broken_links(page) == []


@for_each_page
def test_source_paths_exist(page):
    paths = re.findall(r"`((?:graph_ner|tests)/[\w./-]*)`", read_prose(page))
    assert [path for path in paths if not (PROJECT_ROOT / path).exists()] == []


def test_architecture_tables_name_existing_modules():
    prose = read_prose(DOCS_DIRECTORY / "architecture.md")
    paths = re.findall(r"`(?!graph_ner/|tests/)([\w/]+\.py)`", prose)
    assert paths
    assert [path for path in paths if not (PROJECT_ROOT / "graph_ner" / path).exists()] == []


def test_readme_links_to_every_page():
    readme, *pages = PAGES
    assert set(pages) <= {PROJECT_ROOT / link for link in list_relative_links(readme)}


@pytest.mark.parametrize("function_name", ["load", "train"])
def test_api_reference_lists_every_parameter(function_name):
    parameters = inspect.signature(getattr(graph_ner, function_name)).parameters
    assert list_documented_names(f"graph_ner.{function_name}") == list(parameters)


def test_api_reference_lists_existing_members(tiny_run):
    tagger = graph_ner.load(tiny_run)
    tagged = tagger("Ada Lovelace lived in London.")
    instances = {
        "Tagger": tagger,
        "TaggedText": tagged,
        "TaggedSentence": tagged.sentences[0],
        "Entity": Entity(0, 3, "Ada", "PERSON", 1.0),
        "Callback": Callback(),
        "Trainer": Trainer(tagger.model, tagger.model.config),
    }
    for heading, instance in instances.items():
        attrgetter(*list_documented_names(heading))(instance)  # raises AttributeError


@pytest.fixture
def slashed_format(monkeypatch):
    """Registers the example reader, as extending.md instructs."""
    namespace = {"Format": formats.Format}
    exec(find_example("# graph_ner/corpora/readers/slashed.py"), namespace)
    entry = eval(find_example("Format("), namespace)
    monkeypatch.setattr(formats, "FORMATS", (entry, *formats.FORMATS))


@pytest.mark.usefixtures("slashed_format")
def test_example_reader_loads_a_corpus_directory(tmp_path):
    (tmp_path / "train.slashed").write_text("Ada/B-PER King/I-PER left/O\n\n1/2/O mile/O\n")
    (tmp_path / "dev.slashed").write_text("In/O Turin/B-LOC\n")
    splits = load_corpus(DataOptions(data=str(tmp_path)), ("train", "dev")).splits
    assert [(s.tokens, s.entities) for s in [*splits["train"], *splits["dev"]]] == [
        (("Ada", "King", "left"), (Span(0, 2, "PER"),)),
        (("1/2", "mile"), ()),
        (("In", "Turin"), (Span(1, 2, "LOC"),)),
    ]


@pytest.mark.usefixtures("slashed_format")
@pytest.mark.parametrize(("line", "cause"), [("Ada", "expected TOKEN/TAG"), ("Ada/NNP", "'NNP'")])
def test_example_reader_reports_the_error_location(tmp_path, line, cause):
    path = tmp_path / "train.slashed"
    path.write_text(f"Bo/B-PER\n{line}\n")
    with pytest.raises(graph_ner.GraphNerError, match=f"train.slashed:2: {cause}"):
        load_corpus(DataOptions(train=str(path)), ("train",))


def test_example_callback_stops_at_the_first_epoch_that_reaches_the_target(tmp_path, monkeypatch):
    train = graph_ner.train
    options = TINY_OPTIONS | {"out": tmp_path, "hidden": 48, "epochs": 8, "learning_rate": 6e-3}
    monkeypatch.setattr(graph_ner, "train", lambda **arguments: train(**options | arguments))
    namespace = {"__name__": "__main__"}
    exec(find_example("# stop_at_f1.py"), namespace)
    *earlier_scores, last_score = (row["f1"] for row in namespace["tagger"].run.history)
    assert len(earlier_scores) + 1 < options["epochs"]
    assert all(score < 50 for score in earlier_scores)
    assert last_score >= 50
