"""Locations in the checkout."""

from pathlib import Path

PROJECT_ROOT = Path(__file__).parents[2]
SAVED_RUNS = PROJECT_ROOT / "tests" / "saved_runs"
