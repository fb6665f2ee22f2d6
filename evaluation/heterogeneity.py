"""Random-effects summaries of performance over sites, with the range to expect at a new one."""

from collections.abc import Callable

import numpy as np

from evaluation.findings import AcrossSites, RandomEffects
from evaluation.intervals import Estimate, Z
from evaluation.measures import has_enough_of_each_class
from evaluation.metrics import Measures, ModelResults
from runs.arrays import Array, logit, sigmoid


def random_effects(values: Array, variances: Array, back: Callable[[Array], Array]) -> RandomEffects | None:
    """Paule and Mandel's variance between sites, with t intervals. `back` undoes the scale of the pooling."""
    from scipy.optimize import brentq  # slow to import
    from scipy.special import stdtrit

    if (sites := len(values)) < 2:
        return None

    def spread(between: float) -> float:
        weights = 1 / (variances + between)
        return float(weights @ (values - np.average(values, weights=weights)) ** 2)

    is_alike = spread(0) <= sites - 1
    between = 0.0 if is_alike else brentq(lambda own: spread(own) - sites + 1, 0, 2 * values.var(ddof=1))
    weights = 1 / (variances + between)
    mean, variance = np.average(values, weights=weights), 1 / weights.sum()
    interval = mean + np.array([0, -1, 1]) * stdtrit(sites - 1, 0.975) * np.sqrt(variance)
    new_site = None
    if sites > 2:
        low, high = back(mean + np.array([-1, 1]) * stdtrit(sites - 2, 0.975) * np.sqrt(variance + between)).tolist()
        new_site = low, high
    i_squared = 0.0 if is_alike else 1 - (sites - 1) / spread(0)
    return RandomEffects(sites, Estimate(*back(interval).tolist()), new_site, float(np.sqrt(between)), i_squared)


def _logit_auc(site: Measures, auc: Estimate) -> tuple[float, float]:
    """The logit and its variance."""
    if auc.low > 0 and auc.high < 1:
        return logit(auc.value), ((logit(auc.high) - logit(auc.low)) / (2 * Z)) ** 2
    # Leaving out a site without one misranked pair would bias the mean, so it is given half of one.
    pairs = site.positives * (site.n - site.positives)
    return logit((auc.value * pairs + 0.5) / (pairs + 1)), 2.0


def _pooled_auc(entry: ModelResults) -> RandomEffects | None:
    sites = filter(has_enough_of_each_class, entry.groups.get("site", {}).values())
    logits = [_logit_auc(site, auc) for site in sites if (auc := site.estimate("auc"))]
    values, variances = np.reshape(logits, (-1, 2)).T
    return random_effects(values, variances, sigmoid)


def across_sites(main: ModelResults, score: ModelResults | None) -> AcrossSites | None:
    """Over the named sites that have enough test rows of each class, if there are two."""
    logs = np.log([[own.value, own.low, own.high] for own in main.site_ratios.values()]).reshape(-1, 3)
    variances = np.maximum(((logs[:, 2] - logs[:, 1]) / (2 * Z)) ** 2, 1e-10)
    summary = AcrossSites(
        _pooled_auc(main), _pooled_auc(score) if score else None, random_effects(logs[:, 0], variances, np.exp)
    )
    return summary if summary.auc or summary.observed_expected else None
