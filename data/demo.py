"""A synthetic Q-CHAT-10 cohort. Each child has a hidden diagnosis, which the answers only reflect."""

import numpy as np

from data.records import Records
from data.schema import Schema
from runs.arrays import Array, sigmoid
from runs.seeds import stream

# The items differ in how well they tell, so a model has something to gain over their plain sum.
DISCRIMINATION = np.array([2.0, 1.0, 0.6, 1.6, 1.3, 1.8, 0.9, 0.4, 1.5, 0.2])
DIFFICULTY = np.array([1.4, 1.0, 1.3, 1.1, 1.2, 1.0, 0.8, 1.6, 1.3, 1.5])


def synthetic_cohort(
    schema: Schema, rows: int, sites: int, seed: int, blank_share: float = 0.02
) -> tuple[Records, Array]:
    """Records, and each row's site. Sites differ in size, prevalence, ages and how readily parents agree."""
    generator = stream(seed, "demo")
    site = generator.choice(sites, rows, p=generator.dirichlet(np.full(sites, 4.0)))
    site[:sites] = np.arange(min(sites, rows))

    def by_site(mean: float, spread: float) -> Array:
        return np.asarray(generator.normal(mean, spread, sites)[site])

    def chance(probability: Array | float) -> Array:
        return generator.random(rows) < probability

    male, family_history = chance(0.55), chance(0.15)
    diagnosed = chance(sigmoid(by_site(-1.2, 0.5) + 0.8 * male + 1.0 * family_history))
    age = np.clip(np.round(by_site(25, 2.5) + generator.normal(0, 5, rows)), 12, 36)
    traits = 1.7 * diagnosed + generator.normal(0, 0.8, rows) + by_site(0, 0.2) - 0.04 * (age - 24)
    answers = generator.random((rows, 10)) < sigmoid(DISCRIMINATION * (traits[:, None] - DIFFICULTY) - 0.3)
    columns = dict(zip(schema.items, answers.T, strict=True)) | {
        "age": age,
        "sex": male,
        "jaundice": chance(0.2),
        "family_history": family_history,
        "ethnicity": generator.integers(len(schema.fields["ethnicity"].categories), size=rows),
        "respondent": chance(0.1),
    }
    values = np.column_stack([columns[name] for name in schema.fields]).astype(np.float64)
    values[generator.random(values.shape) < blank_share] = np.nan
    return Records(values, diagnosed.astype(np.int8)), site
