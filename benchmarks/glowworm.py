"""How near Glowworm search comes to the best mask, beside random search at the same budget."""

import argparse

import numpy as np
from joblib import Parallel, delayed

from benchmarks.elm_data import matrices
from elm.objective import MaskObjective, Scorer, Space
from elm.selector import glowworm_search
from optimizers.baselines import random_search
from optimizers.contract import Budget, maximize

# The product's defaults, but for the ridge readout, which is fast enough to try every mask.
SCORER = Scorer("sigmoid", 1.0, "ridge", "weights", "balanced_accuracy", 5, 0.01)


def objective_for(inputs, labels, groups, seed):
    return MaskObjective(inputs, labels, Space(groups, [50], [0.01], ["minmax"], False), SCORER, seed)


def both_searches(objective, seed):
    budget = Budget(objective.space.groups, 20, 50, seed)
    return glowworm_search(objective, budget, patience=None), maximize(random_search, objective, budget)


def against_every_mask(data, seeds):
    inputs, labels, _, _, groups = matrices(f"data={data}", f"seed={seeds[0]}")
    objective = objective_for(inputs, labels, groups, seeds[0])
    count = objective.space.groups
    every = objective((np.arange(2**count)[:, None] >> np.arange(count)) & 1)
    gaps = np.array([[every.max() - result.score for result in both_searches(objective, seed)] for seed in seeds])
    glowworm, random = (gaps <= 0.002).sum(axis=0)
    near = (every >= every.max() - 0.002).sum()
    return (
        f"{data}: {near} of {2**count} masks are within 0.002 of the best J, {every.max():.4f}. "
        f"Glowworm ends on one in {glowworm} of {len(seeds)} seeds, random search in {random}."
    )


def planted(seed):
    """Synthetic: the label is a noisy sum of 10 of 200 features."""
    generator = np.random.default_rng(seed)
    inputs, true = generator.normal(size=(1000, 200)), generator.choice(200, 10, replace=False)
    labels = (inputs[:, true].sum(axis=1) + generator.logistic(size=1000) > 0).astype(int)
    results = both_searches(objective_for(inputs, labels, np.arange(200), seed), seed)
    return [(result.score, (result.position[true] >= 0.5).sum(), (result.position >= 0.5).sum()) for result in results]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=9000, help="seeds below 1000 were used for tuning")
    first = parser.parse_args().first_seed
    seeds, on_all_cores = range(first, first + 20), Parallel(n_jobs=-1)
    print(*on_all_cores(delayed(against_every_mask)(data, seeds) for data in ("toddler", "demo")), sep="\n")
    glowworm, random = np.array(on_all_cores(map(delayed(planted), seeds))).transpose(1, 2, 0)
    print(f"10 planted among 200: Glowworm beats random masks in {(glowworm[0] > random[0]).sum()} of 20 seeds.")
    for name, (j, found, kept) in {"Glowworm": glowworm, "random": random}.items():
        print(
            f"  {name}: mean J {j.mean():.3f}, keeping {kept.mean():.0f} features, {found.mean():.1f} of them planted"
        )


if __name__ == "__main__":
    main()
