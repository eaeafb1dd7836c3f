import numpy as np
import pytest

from graph_ner.experiments import bootstrap
from graph_ner.experiments.bootstrap import SEED, run_paired_bootstrap
from graph_ner.scoring.scores import Counts


def simulate_counts(rng, gold, recalls):
    """Return correct, predicted and gold counts as [seeds, units, 3], with one seed per recall."""
    correct = np.array([rng.binomial(gold, recall) for recall in recalls])
    predicted = correct + rng.poisson(0.3, correct.shape)
    return np.stack([correct, predicted, np.broadcast_to(gold, correct.shape)], axis=2)


def compute_mean_f1(counts, seeds, units):
    totals = [sum((Counts(*counts[seed][unit]) for unit in units), Counts()) for seed in seeds]
    return sum(total.f1 for total in totals) / len(totals)


def run_reference_bootstrap(system, baseline, resample_count):
    unit_rng, system_rng, baseline_rng = np.random.default_rng(SEED).spawn(3)
    unit_count, differences = len(system[0]), []
    for _ in range(resample_count):
        units = unit_rng.integers(unit_count, size=unit_count)
        system_seeds = system_rng.integers(len(system), size=len(system))
        baseline_seeds = baseline_rng.integers(len(baseline), size=len(baseline))
        differences.append(
            compute_mean_f1(system, system_seeds, units)
            - compute_mean_f1(baseline, baseline_seeds, units)
        )
    system_f1, baseline_f1 = (
        compute_mean_f1(counts, range(len(counts)), range(unit_count))
        for counts in (system, baseline)
    )
    tail_count = min(sum(d <= 0 for d in differences), sum(d >= 0 for d in differences))
    p_value = min(1, 2 * (tail_count + 1) / (resample_count + 1))
    return system_f1 - baseline_f1, *np.percentile(differences, [2.5, 97.5]), p_value


@pytest.mark.parametrize("seed_counts", [(1, 1), (3, 1), (2, 3)])
def test_bootstrap_matches_reference_implementation(seed_counts, monkeypatch):
    monkeypatch.setattr(bootstrap, "DRAWS_PER_CHUNK", 1000)
    rng = np.random.default_rng(1)
    gold = rng.poisson(2, 31)
    system = simulate_counts(rng, gold, [0.75] * seed_counts[0])
    baseline = simulate_counts(rng, gold, [0.7] * seed_counts[1])
    expected = run_reference_bootstrap(system.tolist(), baseline.tolist(), 150)
    assert run_paired_bootstrap(system, baseline, 150) == pytest.approx(expected)


def test_identical_counts_give_zero_difference():
    rng = np.random.default_rng(2)
    counts = simulate_counts(rng, rng.poisson(2, 50), [0.7])
    assert run_paired_bootstrap(counts, counts, 200) == pytest.approx((0, 0, 0, 1))


def test_false_positive_rate_is_about_five_percent():
    rng = np.random.default_rng(3)
    rejection_count = 0
    for _ in range(300):
        gold = rng.poisson(2, 100)
        pair = simulate_counts(rng, gold, [0.7]), simulate_counts(rng, gold, [0.7])
        rejection_count += run_paired_bootstrap(*pair, 400).p < 0.05
    assert 5 <= rejection_count <= 27


def test_seed_variance_removes_significance():
    rng = np.random.default_rng(4)
    gold = rng.poisson(2, 2000)
    baseline = simulate_counts(rng, gold, [0.7] * 3)
    assert run_paired_bootstrap(simulate_counts(rng, gold, [0.75] * 3), baseline, 500).p < 0.01
    assert (
        run_paired_bootstrap(simulate_counts(rng, gold, [0.55, 0.75, 0.95]), baseline, 500).p > 0.2
    )
