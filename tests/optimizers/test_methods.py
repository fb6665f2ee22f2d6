import numpy as np
import pytest
from mealpy import Optimizer

from benchmarks.dragonfly import wins
from optimizers.baselines import random_search, tpe
from optimizers.contract import Budget, maximize
from optimizers.dragonfly import Dragonfly, dragonfly, forces, next_velocity, stock_dragonfly
from optimizers.glowworm import Glowworm, Rules, adapt_radii, attraction, glow, glowworm
from optimizers.lattice import Lattice

METHODS = [dragonfly, stock_dragonfly, glowworm, random_search, tpe]


def recorded(method, budget, score=lambda points: -((points - 0.3) ** 2).sum(axis=1)):
    generations = []

    def objective(points):
        generations.append(points.copy())
        return score(points)

    return maximize(method, objective, budget), np.array(generations)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("dimensions", "population", "iterations"), [(4, 6, 5), (1, 1, 3), (3, 2, 1)])
def test_whole_generations_within_the_box_and_budget(method, dimensions, population, iterations):
    result, points = recorded(method, Budget(dimensions, population, iterations, 0))
    assert points.shape == (iterations, population, dimensions)
    assert points.min() >= 0 and points.max() <= 1
    scores = -((points - 0.3) ** 2).sum(axis=2)
    assert result.score == scores.max() == -((result.position - 0.3) ** 2).sum()
    assert result.best_by_generation == np.maximum.accumulate(scores.max(axis=1)).tolist()


@pytest.mark.parametrize("method", METHODS)
def test_the_seed_alone_decides(method):
    first, again, other = (recorded(method, Budget(3, 6, 4, seed))[1] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert np.ptp(first[0], axis=1).min() > 0  # off the diagonal


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("failure", [np.nan, np.inf, -np.inf])
def test_a_failed_point_is_worst_and_the_search_goes_on(method, failure):
    result, points = recorded(method, Budget(2, 8, 5, 0), lambda p: np.where(p[:, 0] > 0.5, failure, p[:, 0]))
    assert 0 < result.score <= 0.5 and len(points) == 5 and np.isfinite(points).all()


def test_both_swarms_are_mealpy_optimizers():
    assert isinstance(Dragonfly(), Optimizer) and isinstance(Glowworm(), Optimizer)


@pytest.fixture
def pull():
    """The first dragonfly has two neighbours, the next two have one each, and the last has none."""
    positions = np.array([[0.2, 0.2], [0.5, 0.2], [0.2, 0.6], [0.9, 0.9]])
    velocities = np.array([[0.1, 0.0], [0.0, 0.2], [-0.1, 0.4], [0.3, 0.3]])
    own_best = np.array([[0.1, 0.4], [0.5, 0.2], [0.0, 0.0], [0.8, 0.5]])
    return forces(positions, velocities, own_best, best=own_best[3], radius=0.45)


@pytest.mark.parametrize(
    ("force", "expected"),
    [
        ("memory", [[-0.1, 0.2], [0, 0], [-0.2, -0.6], [-0.1, -0.4]]),
        ("separation", [[-0.3, -0.4], [0.3, 0], [0, 0.4], [0, 0]]),
        ("alignment", [[-0.05, 0.3], [0.1, 0], [0.1, 0], [0, 0]]),
        ("cohesion", [[0.15, 0.2], [-0.3, 0], [0, -0.4], [0, 0]]),
        ("attraction", [[0.6, 0.3], [0.3, 0.3], [0.6, -0.1], [-0.1, -0.4]]),
    ],
)
def test_each_dragonfly_force_matches_a_worked_example(pull, force, expected):
    np.testing.assert_allclose(getattr(pull, force), expected, atol=1e-12)


def test_the_velocity_matches_a_worked_example(pull):
    # 0.5·(0.1, 0) + 0.2·(−0.1, 0.2) + 0.4·(0.6, 0.3)
    velocity = next_velocity(np.array([[0.1, 0.0]]), pull, 0.5, np.array(0.2), np.array(0.4))
    np.testing.assert_allclose(velocity[0], [0.27, 0.16])


def test_dragonfly_beats_random_search():
    assert sum(wins(dragonfly, range(9000, 9020)).values()) >= 70


def test_glowworm_rules_match_a_worked_example():
    np.testing.assert_allclose(glow(np.array([1.0, 0.0]), np.array([0.5, 1.0]), Rules()), [0.9, 0.6])
    positions, luciferin = np.array([[0.0], [0.1], [0.3], [0.9]]), np.array([1.0, 2.0, 4.0, 9.0])
    expected = [[0, 0.25, 0.75, 0], [0, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 0]]
    np.testing.assert_allclose(attraction(positions, luciferin, np.full(4, 0.5)), expected)
    rules = Rules(radius_rate=0.05, wanted_neighbours=2, widest_radius=0.5)
    radii = adapt_radii(np.array([0.5, 0.5, 0.95, 0.1]), np.array([0, 3, 0, 9]), rules, diagonal=2)
    np.testing.assert_allclose(radii, [0.7, 0.4, 1.0, 0.0])


def test_glowworms_have_neighbours_try_new_masks_and_find_the_best():
    target, swarm = np.arange(16) % 3 == 0, Glowworm(lattice=Lattice([2] * 16))
    result, points = recorded(swarm.search, Budget(16, 20, 8, 0), lambda p: ((p >= 0.5) == target).mean(axis=1))
    assert result.score == 1
    assert len(np.unique(points.reshape(-1, 16) >= 0.5, axis=0)) > 150
    positions = np.array([agent.solution for agent in swarm.pop])
    assert attraction(positions, swarm.luciferin, swarm.radii).any(axis=1).sum() >= 15


def test_glowworms_never_lose_their_best_and_stop_on_stagnation():
    swarm = Glowworm(Rules(patience=3), start=np.full(4, 0.3))
    result, points = recorded(swarm.search, Budget(4, 5, 50, 0))
    assert len(points) == 4
    assert result.score == 0 == max(agent.target.fitness for agent in swarm.pop)
