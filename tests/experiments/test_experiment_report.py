import csv
import io

import numpy as np
import pytest
from rich.console import Console

from graph_ner.config import Config
from graph_ner.errors import GraphNerError
from graph_ner.experiments.published import TEST_ENTITY_COUNT, build_published_table
from graph_ner.experiments.report import Report
from graph_ner.experiments.scored_split import ScoredSplit
from graph_ner.experiments.store import Result
from graph_ner.experiments.summary import RowResults, summarize_results
from graph_ner.registry import apply_model_defaults
from graph_ner.scoring.scores import Counts


def create_row(
    name, correct_counts, *, gold="g", trees="gold", is_skeleton=False, target=None, **options
):
    """One seed per item of `correct_counts`, scored on two sentences with 10 entities each."""
    split = ScoredSplit(
        corpus="corpus",
        name="test",
        fingerprint="f",
        gold_fingerprint=gold,
        unit="documents",
        unit_indices=np.array([0, 0]),
        entity_count=TEST_ENTITY_COUNT,
        is_conll_2012=True,
        is_skeleton=is_skeleton,
        notes=[],
    )
    results = {
        seed: Result(
            split_fingerprint="f",
            train_trees=trees,
            test_trees=trees,
            parameters=1000,
            training_seconds=10 + seed,
            tokens_per_second=5000,
            outermost=Counts(1, 4, 4),
            notes=[],
            sentences=[(count, 10, 10)] * 2,
        )
        for seed, count in enumerate(correct_counts)
    }
    config = apply_model_defaults(Config(data="corpus", epochs=20, **options))
    return RowResults(name, config, split, target, results)


@pytest.fixture(scope="module")
def written_report(tmp_path_factory):
    rows = [
        create_row("base", [5, 6, 7]),
        create_row("=SUM(A1)", [4], target=2000, hidden=16),
        create_row("[red]a|b_c $\\x$ <b>100%\x1b", [9], gold="other"),
    ]
    report, console = Report(tmp_path_factory.mktemp("report"), "t"), Console(file=io.StringIO())
    report.write(
        summarize_results(rows, "base", [], ["x: broke"]), console, include_published=False
    )
    return report, console.file.getvalue()


def test_csv_has_means_deviations_and_differences(written_report):
    base, worse, other = csv.DictReader(written_report[0].paths[1].read_text().splitlines())
    assert (base["f1"], base["f1_deviation"], base["outermost_f1"]) == ("60.0", "10.0", "25.0")
    assert (base["seeds"], base["training_seconds"], base["difference"]) == ("0 1 2", "11.0", "")
    assert (worse["f1_deviation"], worse["difference"]) == ("", "-20.0")
    assert (worse["difference_low"], worse["difference_high"]) == ("-30.0", "-10.0")
    assert other["p"] == ""


def test_notes_list_caveats_and_failures(written_report):
    for expected in (
        "60.00 ± 10.00",
        "one seed, so no deviation",
        "is scored on other data than the baseline",
        "=SUM(A1) could not be matched",
        "Matching gives =SUM(A1) hidden = 16",
        "per CPU second",
        "Failed: x: broke",
    ):
        assert expected in written_report[1]


def test_row_names_are_escaped_in_every_format(written_report):
    report, output = written_report
    markdown, table, latex = (path.read_text(encoding="utf-8") for path in report.paths[:3])
    assert "[red]a|b_c $\\x$ <b>100%\ufffd" in output
    assert r"\[red\]a\|b\_c \$\\x\$ \<b\>100%" in markdown
    assert "\n'=SUM(A1)," in table
    assert (
        r"{[}red{]}a\textbar{}b\_c \$\textbackslash{}x\$ \textless{}b\textgreater{}100\%" in latex
    )
    assert report.paths[3].read_bytes().startswith(b"\x89PNG")


def test_only_an_earlier_report_may_be_overwritten(written_report, tmp_path):
    written_report[0].check_writable()
    (tmp_path / "paper.tex").write_text("my manuscript")
    with pytest.raises(GraphNerError, match=r"paper\.tex is not an experiment report"):
        Report(tmp_path, "paper").check_writable()


def test_published_table_lists_scores_and_deviations():
    paper_options = {"layers": 3, "hidden": 350, "vectors": "/v/glove.840B.300d.txt"}
    table = build_published_table(
        [
            create_row("a", [8], **paper_options),
            create_row("b", [7], model="brnn", trees="auto", vectors="none", siblings=False),
            create_row("c", [6], model="sequential", trees=None),
        ]
    )
    names = ("system", "published F1", "our F1", "our row", "deviations")
    rows = {name: rest for name, *rest in zip(*map(table.columns.get, names), strict=True)}
    assert rows["BRNN-CNN (gold)"] == ["88.92", "80.00", "a", "lexicons, optimiser"]
    assert rows["BRNN-CNN (auto)"] == ["87.21", "", "not run", ""]
    assert rows["BRNN (auto)"][1:] == ["70.00", "b", "vectors, lexicons, optimiser, size, options"]
    assert rows["Sequential recurrent NN (none)"] == ["84.40", "60.00", "c", "system"]
    assert rows["Durrett and Klein 2014 (none)"] == ["84.04", "", "quoted only", ""]
    assert "without words" not in table.title
    assert (
        "no OntoNotes scores"
        in build_published_table([create_row("a", [8], is_skeleton=True)]).title
    )
