"""Command line of graph-ner: `python run.py --help`."""

from graph_ner.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
