"""Synthetic screening cohorts whose truth is known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import yaml
from scipy.optimize import brentq
from scipy.special import expit

SITES = {"north": 0.55, "south": 0.3, "west": 0.15}


@dataclass(frozen=True)
class Screening:
    """Yes/no items that reflect a hidden trait, and a label whose log-odds rise evenly with their sum.

    Without `covariates` or `interactions`, no model can beat the sum.
    """

    items: int = 10
    prevalence: float = 0.2
    covariates: bool = False
    visits: bool = False  # each person comes one to four times, and a few answers change
    follow_up: bool = False  # 90% of those who ever screen positive get a label, and 15% to 35% of the rest, by site
    interactions: bool = False  # three pairs of items raise the risk where they differ from each other

    @property
    def names(self):
        return [f"q{number}" for number in range(1, self.items + 1)]

    def _people(self, count, generator):
        chances = expit(1.3 * generator.normal(size=(count, 1)) - np.linspace(0.4, 1.6, self.items))
        answers = generator.random(chances.shape) < chances
        sex, age = generator.integers(2, size=count), generator.integers(16, 37, count)
        odds = 1.6 * answers.sum(axis=1) / (0.4 * self.items**0.8)
        odds += self.covariates * (0.9 * sex + 0.03 * (age - 26))
        if self.interactions:
            odds += 1.5 * (answers[:, 0:6:2] != answers[:, 1:6:2]).sum(axis=1)
        return answers, chances, sex, age, odds

    @cached_property
    def _population(self):
        """The intercept that gives the prevalence, and the highest cut-off that catches 70% of the cases."""
        answers, *_, odds = self._people(200_000, np.random.default_rng(0))
        intercept = brentq(lambda shift: expit(odds + shift).mean() - self.prevalence, -40, 20)
        cases = np.bincount(answers.sum(axis=1), expit(odds + intercept))
        return intercept, int(np.flatnonzero(np.cumsum(cases[::-1])[::-1] >= 0.7 * cases.sum())[-1]) or 1

    @property
    def cutoff(self):
        return self._population[1]

    def table(self, people, seed, everyone_assessed=False):
        """A row for each visit. Its `risk` is the truth, and is not written to a file."""
        generator = np.random.default_rng(seed)
        answers, chances, sex, age, odds = self._people(people, generator)
        risk = expit(odds + self._population[0])
        label = generator.random(people) < risk
        site, luck = generator.choice(len(SITES), people, p=list(SITES.values())), generator.random(people)
        person = np.arange(people).repeat(generator.integers(1, 5, people) if self.visits else 1)
        redrawn = generator.random(chances[person].shape) < chances[person]
        answers = np.where(generator.random(redrawn.shape) < 0.15 * self.visits, redrawn, answers[person])
        frame = pd.DataFrame(answers.astype(int), columns=self.names)
        frame = frame.assign(id=person, site=np.array(list(SITES))[site[person]], label=label[person].astype(float))
        frame["risk"] = risk[person]
        if self.follow_up and not everyone_assessed:
            highest = frame[self.names].sum(axis=1).groupby(person).transform("max")
            assessed = np.where(highest >= self.cutoff, 0.9, 0.15 + 0.1 * site[person])
            frame.loc[luck[person] > assessed, "label"] = np.nan
        return frame.assign(sex=np.array(["f", "m"])[sex[person]], age=age[person]) if self.covariates else frame

    def write(self, frame, folder):
        """Saves a table with its schema, and gives the settings that read them."""
        covariates = {"sex": {"categories": {"f": [], "m": []}}, "age": {"range": [12, 40], "unit": "months"}}
        schema = {"synthetic": True, "id": ["id"], "site": ["site"], "label": {"headers": ["label"]}}
        schema |= {"items": {name: {"range": [0, 1]} for name in self.names}, "score": {"cutoff": self.cutoff}}
        folder.mkdir(parents=True, exist_ok=True)
        frame.drop(columns="risk").to_csv(folder / "cohort.csv", index=False)
        described = schema | {"covariates": covariates if self.covariates else {}}
        (folder / "cohort.yaml").write_text(yaml.safe_dump(described, sort_keys=False))
        return ["data=file", f"data.path='{folder / 'cohort.csv'}'", f"data.schema='{folder / 'cohort.yaml'}'"]
