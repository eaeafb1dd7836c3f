"""Benchmarks of speed and memory. docs/speed.md has their commands and results."""

import graph_ner  # noqa: F401  (sets DGLBACKEND before any benchmark imports DGL)
