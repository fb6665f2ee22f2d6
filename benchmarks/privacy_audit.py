"""Audits a private study: how well can its answers tell whether one extreme person took part?

The auditor is the coordinator together with one of three masked sites. It knows every other record,
takes off its own site's answer, and applies the likelihood ratio to the sum of the other two. The noise is the
secure one of a real site, so no two audits are alike.
"""

import argparse
from dataclasses import replace

import numpy as np
from scipy.stats import beta

from conf.settings import Privacy, Simulate
from data.loading import load
from data.one_row_each import People
from data.site import Site
from exchange.federation import Federation
from exchange.noise import noise_multiplier, noise_portion, with_secure_noise
from exchange.private_tasks import TOTAL, PrivateSite
from runs.command import compose
from server.private_study import PrivateStudy

CONFIDENCE = 0.95


def without_noise(totals, deviation):
    return totals


def as_site(schema, values, labels):
    return Site("", schema, People(values, labels, ever_flagged=np.zeros(len(labels), bool)))


class Audited(Federation):
    """Keeps the log likelihood ratio for the extreme person's presence, who is negative with the highest of all."""

    masked = True

    def __init__(self, dataset, privacy, side, is_present, with_noise):
        self.sites, self.privacy, self.side, self.evidence = ["a", "b", "the auditor's"], privacy, side, 0.0
        schema, records = dataset.schema, dataset.records
        highest = np.array([[spec.bounds[1] for spec in schema.fields.values()]])
        self.person, self.others = (
            as_site(schema, highest, np.zeros(1, int)),
            as_site(schema, records.values, records.labels),
        )
        nobody = as_site(schema, highest[:0], np.zeros(0, int))
        at_b = {"training": nobody, "test": nobody} | ({side: self.person} if is_present else {})
        sides = [{"training": self.others, "test": self.others}, at_b]
        self.honest = [PrivateSite(own, privacy, noise_portion(3, masked=True), with_noise) for own in sides]

    def _add_up(self, tasks, sites):
        ((name, (task, arrays)),) = tasks.items()
        seen = sum(site.answer(task, arrays)[TOTAL] for site in self.honest)
        if task.side == self.side:
            known, change = (task.answer([own], arrays)[TOTAL] for own in (self.others, self.person))
            variance = noise_multiplier(self.privacy.epsilon, self.privacy.delta, task.share) ** 2
            self.evidence += (seen - known - change / 2) @ change / variance
        return {name: {TOTAL: seen}}


def audit(epsilon, trials, with_noise=with_secure_noise, side="training", ask=None):
    """The evidence in each trial, without the person and with. A trial is a whole study, unless given `ask`."""
    settings = replace(compose("simulate", Simulate, ["data.rows=60"]), privacy=Privacy(epsilon))
    dataset, evidence = load(settings.data), np.zeros((2, trials))
    for is_present, trial in np.ndindex(evidence.shape):
        federation = Audited(dataset, settings.privacy, side, is_present, with_noise)
        ask(federation) if ask else PrivateStudy(federation, settings, dataset.schema, None, seeded=False)
        evidence[is_present, trial] = federation.evidence
    return evidence


def proven_epsilon(evidence, delta=1e-6, confidence=CONFIDENCE):
    """The ε that the guesses show at the least, by Clopper and Pearson's limits on both error rates."""
    trials, wrong = evidence.shape[1], np.array([(evidence[0] > 0).sum(), (evidence[1] <= 0).sum()])
    false_alarms, misses = np.nan_to_num(beta.ppf((1 + confidence) / 2, wrong + 1, trials - wrong), nan=1)
    return float(np.log(max((1 - misses - delta) / false_alarms, 1)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100, help="studies with the person, and as many without")
    trials = parser.parse_args().trials
    for epsilon, noise in ((1, with_secure_noise), (10, with_secure_noise), (1, without_noise)):
        evidence = audit(epsilon, trials, noise)
        right = np.mean((evidence > 0) == [[False], [True]])
        print(
            f"ε = {epsilon}, {noise.__name__.replace('_', ' ')}: {right:.1%} of guesses are right, "
            f"which shows ε ≥ {proven_epsilon(evidence):.2f}",
            flush=True,
        )
