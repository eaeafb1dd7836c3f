"""The paired bootstrap test of a difference in F1 (Efron and Tibshirani 1993, percentile form)."""

from typing import NamedTuple

import numpy as np

RESAMPLE_COUNT = 10_000
SEED = 0
DRAWS_PER_CHUNK = 1_000_000
"""Bounds the memory: the number of unit indices that are sampled at once."""


class Difference(NamedTuple):
    """A difference in mean F1 over seeds, in percentage points.

    Attributes:
        value: The observed difference, system minus baseline.
        low: The lower bound of the 95% confidence interval.
        high: The upper bound.
        p: The two-sided p-value.
    """

    value: float
    low: float
    high: float
    p: float


def run_paired_bootstrap(
    system: np.ndarray, baseline: np.ndarray, resample_count: int = RESAMPLE_COUNT
) -> Difference:
    """Test the difference in mean F1 between two systems.

    A resample draws the same units (documents or sentences) for both. Their seeds are drawn
    independently, since one seed gives unrelated initialisations of two different networks.

    Args:
        system: The correct, predicted and gold entity counts, as [seeds, units, 3].
        baseline: The same for the baseline. The number of seeds may differ.
        resample_count: The number of bootstrap resamples.
    """
    unit_rng, *seed_rngs = np.random.default_rng(SEED).spawn(3)
    counts = np.concatenate([system, baseline]).astype(np.float64)
    run_count, unit_count, _ = counts.shape
    counts_by_unit = counts.transpose(1, 0, 2).reshape(unit_count, -1)
    chunk_size = max(1, DRAWS_PER_CHUNK // unit_count)
    totals = []
    for start in range(0, resample_count, chunk_size):
        shape = min(chunk_size, resample_count - start), unit_count
        indices = unit_rng.integers(unit_count, size=shape)
        indices += unit_count * np.arange(len(indices))[:, None]
        multiplicities = np.bincount(indices.ravel(), minlength=indices.size).reshape(shape)
        totals.append(multiplicities @ counts_by_unit)
    scores = _compute_f1(np.concatenate(totals).reshape(resample_count, run_count, 3))
    system_f1, baseline_f1 = (
        np.take_along_axis(f1, rng.integers(f1.shape[1], size=f1.shape), 1).mean(1)
        for f1, rng in zip(np.split(scores, [len(system)], 1), seed_rngs, strict=True)
    )
    differences = system_f1 - baseline_f1
    tail_count = min((differences <= 0).sum(), (differences >= 0).sum())
    low, high = np.percentile(differences, [2.5, 97.5]).tolist()
    observed = _compute_f1(system.sum(1)).mean() - _compute_f1(baseline.sum(1)).mean()
    p_value = min(1.0, 2 * (int(tail_count) + 1) / (resample_count + 1))
    return Difference(float(observed), low, high, p_value)


def _compute_f1(counts: np.ndarray) -> np.ndarray:
    """Return F1 in percent, from the correct, predicted and gold counts on the last axis."""
    return 200 * counts[..., 0] / np.maximum(counts[..., 1] + counts[..., 2], 1)
