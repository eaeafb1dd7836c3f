"""Train a grid of models, options and seeds, and compare them with a baseline."""

import argparse
from pathlib import Path

from graph_ner.cli.arguments import add_training_options, get_explicit_options
from graph_ner.config import Config
from graph_ner.errors import GraphNerError
from graph_ner.experiments.design import ExperimentFile, RowSettings
from graph_ner.utils.terminal import create_console, print_message


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `--mode experiment` to `parser`."""
    add = parser.add_argument
    add("--config", required=True, help="a TOML file, or a shipped config: paper, gnn, ablations")
    add("--out", type=Path, help="the directory for runs and reports (default: experiments/CORPUS)")
    add("--jobs", type=int, default=1, help="worker processes; 0 trains in this one (default: 1)")
    add("--quick", action="store_true", help="apply the config's [quick] table, for a smoke test")
    add("--only", nargs="+", action="extend", metavar="ROW", help="train only these rows")
    add("--seeds", nargs="+", action="extend", type=int, metavar="N", help="override the seeds")
    add("--split", choices=["dev", "test"], default="test", help="to score on (default: test)")
    add_training_options(parser, exclude={"seed"})
    parser.epilog = "A training option on the command line applies to every row."


def run(arguments: argparse.Namespace) -> None:
    """Train the pending runs of the experiment `arguments.config`, and write its report.

    Raises:
        GraphNerError: The config is invalid, or a run failed. The other runs are still reported.
    """
    if arguments.jobs < 0:
        raise GraphNerError(f"--jobs {arguments.jobs}: expected 0 or more")
    if arguments.seeds:
        RowSettings.parse({"seeds": arguments.seeds})
    experiment_file = ExperimentFile(
        arguments.config, get_explicit_options(arguments, Config), quick=arguments.quick
    )
    # Both profiles are validated before the slow imports and the corpus is read.
    design = experiment_file.build_design(is_conll_2012=False)
    conll_2012_design = experiment_file.build_design(is_conll_2012=True)
    from graph_ner.experiments.scored_split import SplitReader

    split_reader = SplitReader(arguments.split)
    if split_reader.read(design.reference_config).is_conll_2012:
        design = conll_2012_design
    selected_rows = design.select_rows(arguments.only or [])
    from graph_ner.experiments.report import Report
    from graph_ner.experiments.runner import Experiment

    console = create_console()
    corpus_name = Path(design.reference_config.corpus_path or "sample").stem
    output_directory = arguments.out or Path("experiments", corpus_name)
    name = experiment_file.path.stem
    name += "-quick" * arguments.quick + "-dev" * (arguments.split == "dev")
    report = Report(output_directory, name)
    report.check_writable()
    heading = f"Experiment {name}, in {output_directory}. Rows: {len(selected_rows)}."
    print_message(console, heading, "bold")
    experiment = Experiment(design, output_directory, split_reader, console)
    try:
        summary = experiment.run(selected_rows, arguments.seeds, arguments.jobs)
    except KeyboardInterrupt:
        print_message(console, "\nThe same command resumes each run from its last complete epoch.")
        raise
    if summary.rows:
        report.write(summary, console, include_published=design.published)
    if summary.failures:
        failures = "".join(f"\n  {failure}" for failure in summary.failures)
        raise GraphNerError(f"these runs failed; the same command retries only them:{failures}")
