import numpy as np
import pandas as pd
import pytest

from conf.settings import Fitness, Search
from learners.cnn_lstm.search import Trial
from learners.cnn_lstm.stopping import last_generation, real_gain
from tests.support import ALONE, candidate, simulate


@pytest.mark.parametrize(
    ("best", "patience", "last"),
    [
        ([], 2, 3),
        ([0.5, 0.5, 0.5], 2, 3),
        ([0.5, 0.5, 0.52], 2, 5),
        ([0.5, 0.506, 0.512], 2, 5),  # two small gains make a real one
        ([0.5, 0.504, 0.508], 2, 3),
        ([-np.inf] * 3, 2, 5),
        ([0.1 * n for n in range(9)], 2, 10),
        ([0.5] * 3, None, 10),
    ],
)
def test_a_search_goes_on_for_its_patience_after_the_last_real_gain(best, patience, last):
    assert last_generation(Search("dragonfly", 10, 10, patience=patience), best, 0.01) == last


def test_a_real_gain_follows_the_luck_in_accuracy():
    luck = np.random.default_rng(0).binomial(400, 0.8, 20_000).std() / 400
    assert real_gain(Fitness(1, 0.5), 0.8, 400) == pytest.approx(1.5 * luck / 3, rel=0.02)
    assert real_gain(Fitness(2, 1), 1.0, 400) == pytest.approx(0.003)


def test_candidates_stand_by_how_far_they_came_and_then_by_f():
    rng = np.random.default_rng(0)
    keys = [(int(rng.integers(3)), float(rng.normal(0, 30))) for _ in range(200)]
    trials = [
        Trial(candidate(), 1, stopped_early=passed < 2, fitness=f, fitness_at_checks=(f,) * min(passed + 1, 2))
        for passed, f in keys
    ]
    assert np.argsort([trial.standing for trial in trials]).tolist() == sorted(range(200), key=keys.__getitem__)
    assert Trial(candidate(), 1).standing < min(trial.standing for trial in trials)


def test_a_search_that_no_longer_gains_is_the_start_of_the_full_one(tmp_path):
    arguments = [*ALONE, "data.rows=300", "search.iterations=7"]
    simulate(tmp_path / "full", *arguments, "search.patience=null")
    simulate(tmp_path / "short", *arguments)
    full, short = (pd.read_csv(tmp_path / name / "trials.csv") for name in ("full", "short"))
    assert len(full) == 21 and 9 <= len(short) < 21
    pd.testing.assert_frame_equal(short, full[: len(short)])
    assert "no real gain" in (tmp_path / "short" / "methods.txt").read_text()
    assert "no real gain" not in (tmp_path / "full" / "methods.txt").read_text()
