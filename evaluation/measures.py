"""Each scorer's measures and comparisons, from the outcomes summed over sites."""

from dataclasses import dataclass, replace

import numpy as np

from data.schema import Schema
from evaluation.calibration import calibration, design_effect, observed_expected
from evaluation.concordance import binned_concordance
from evaluation.curves import decision_curve, net_benefit, probability_curves, ranking_curves
from evaluation.intervals import CellTotals, Estimate, area_under_curve, auc_difference, f1_score
from evaluation.metrics import Comparison, Confusion, Curve, Measures, ModelResults, PredictiveValues, Verdict
from evaluation.outcomes import ITEM_SUM, SCORE_RULE, Grouping, Outcomes, ScoredRows, reference_names
from runs.arrays import Array, logit

TN, FP, FN, TP = range(4)
# With fewer people in a class, DeLong's interval is too narrow to rest a verdict on.
FEWEST_FOR_A_VERDICT = 10
FEWEST_AT_A_SITE = 5  # test rows of each class, for a site to count in a summary over sites


@dataclass(frozen=True)
class TestSums:
    """Both passes over the test rows, summed over all sites."""

    __test__ = False  # whatever pytest makes of the name

    models: list[str]
    grouping: Grouping
    outcomes: Outcomes
    covariances: Array
    group_variances: Array

    @classmethod
    def of(cls, scored: ScoredRows) -> "TestSums":
        """For test rows that are all in one place."""
        outcomes = Outcomes(**scored.outcomes())
        variances = scored.auc_variances(outcomes.ranks, outcomes.group_ranks)
        return cls(list(scored.scores), scored.grouping, outcomes, **variances)


@dataclass(frozen=True)
class Setting:
    """What the measures depend on besides the counts."""

    prevalence: float | None  # where the model will be used; None is that of the test rows
    training_prevalence: float | None  # at which the models' probabilities hold
    label_is_cutoff: bool = False
    estimable: bool = True  # False where some range of scores has almost no labels


def smaller_class(cells: CellTotals) -> float:
    """How many people the smaller class is worth."""
    return min(cells.people([TN, FP]), cells.people([FN, TP]))


def has_enough_of_each_class(site: Measures) -> bool:
    """Whether a site's own results are steady enough to plot and to pool."""
    return min(site.positives, site.n - site.positives) >= FEWEST_AT_A_SITE


def verdict(difference: Estimate | None, people: float) -> Verdict:
    """Whether a paired difference is above or below zero, given the people in the smaller class."""
    if difference is None or people < FEWEST_FOR_A_VERDICT:
        return "cannot_tell"
    return "better" if difference.low > 0 else "worse" if difference.high < 0 else "cannot_tell"


def predictive_values(measures: Measures, prevalence: float) -> PredictiveValues | None:
    """By Bayes' rule. The range takes sensitivity and specificity at the same end of their intervals."""
    recall, specificity = measures.estimate("recall"), measures.estimate("specificity")
    if recall is None or specificity is None:
        return None
    caught, cleared = (np.array([own.value, own.low, own.high]) for own in (recall, specificity))

    def share(right: Array, wrong: Array) -> Estimate | None:
        return Estimate(*(right / (right + wrong)).tolist()) if (right + wrong).all() else None

    return PredictiveValues(
        share(caught * prevalence, (1 - cleared) * (1 - prevalence)),
        share(cleared * (1 - prevalence), (1 - caught) * prevalence),
        float(caught[0] * prevalence + (1 - cleared[0]) * (1 - prevalence)),
    )


class _Results:
    def __init__(self, schema: Schema, sums: TestSums, setting: Setting) -> None:
        self.schema, self.sums, self.outcomes, self.setting = schema, sums, sums.outcomes, setting
        self.names = [*sums.models, *reference_names(schema)]
        self.aucs = binned_concordance(self.outcomes.ranks)[0]

    def _cells(self, scorer: int, group: int = 0) -> CellTotals:
        return CellTotals(self.outcomes.weighted[scorer, group], self.outcomes.products[scorer, group])

    def _measures(self, scorer: int, group: int, auc: float, variance: float) -> Measures:
        cells, has_flags = self._cells(scorer, group), self.names[scorer] != ITEM_SUM
        tn, fp, fn, tp = self.outcomes.cells[scorer, group].tolist()
        of_flags = {
            "accuracy": cells.share([TN, TP], [FP, FN]),
            "precision": cells.share([TP], [FP]),
            "recall": cells.share([TP], [FN]),
            "specificity": cells.share([TN], [FP]),
            "f1": f1_score(cells.share([TP], [FP, FN])),
        }
        estimates = of_flags if has_flags else dict.fromkeys(of_flags)
        estimates["auc"] = area_under_curve(auc, variance + cells.unseen_case_variance(), smaller_class(cells))
        if not self.setting.estimable:
            estimates = dict.fromkeys(estimates)
        return Measures(
            n=tn + fp + fn + tp,
            positives=fn + tp,
            **{name: own.value if own else None for name, own in estimates.items()},
            intervals={name: (own.low, own.high) if own else None for name, own in estimates.items()},
            confusion=Confusion(tp, fp, fn, tn) if has_flags else None,
        )

    def _groups(self, scorer: int) -> dict[str, dict[str, Measures]]:
        grouping, (defined, site_aucs, site_variances) = self.sums.grouping, self.outcomes.site_aucs[scorer].T
        names = [*grouping.subgroup_names(self.schema), *(("site", site) for site in grouping.sites)]
        aucs = [*binned_concordance(self.outcomes.group_ranks[scorer])[0], *np.where(defined > 0.5, site_aucs, np.nan)]
        variances = [*self.sums.group_variances[scorer], *site_variances]
        groups: dict[str, dict[str, Measures]] = {"site": {}} if grouping.sites else {}
        for index, (by, name) in enumerate(names):
            if self.outcomes.cells[scorer, index + 1].any():
                groups.setdefault(by, {})[name] = self._measures(scorer, index + 1, aucs[index], variances[index])
        return groups

    def _versus(self, scorer: int, other: int) -> Comparison:
        counts, people = self.outcomes.cells[scorer, 0], smaller_class(self._cells(scorer))
        comparison = Comparison(n=int(counts.sum()), positives=int(counts[FN] + counts[TP]), auc=None)
        if not self.setting.estimable:
            return comparison
        both = self.sums.covariances[np.ix_([scorer, other], [scorer, other])]
        folds = self.outcomes.ranks.shape[1]
        auc = auc_difference(self.aucs[scorer] - self.aucs[other], both.trace() - 2 * both[0, 1], people, folds)
        comparison = replace(comparison, auc=auc, verdict=verdict(auc, people))
        if self.names[other] != SCORE_RULE:
            return comparison
        paired = CellTotals(self.outcomes.paired[scorer], self.outcomes.paired_products[scorer])
        spared, burdened, lost, found = 2 * TN + 1, 2 * FP, 2 * FN + 1, 2 * TP
        return replace(
            comparison,
            accuracy=paired.difference([spared, found], [burdened, lost], list(range(8))),
            recall=paired.difference([found], [lost], list(range(4, 8))),
            specificity=paired.difference([spared], [burdened], list(range(4))),
        )

    def _curves(self, scorer: int, measures: Measures) -> dict[str, Curve]:
        counts, setting, is_model = (
            self.outcomes.ranks[scorer].sum(axis=0),
            self.setting,
            scorer < len(self.sums.models),
        )
        if not counts.sum(axis=1).all() or not setting.estimable:
            return {}
        curves = ranking_curves(counts)
        if is_model:
            rows_per_person = design_effect(self.outcomes.residual_products[scorer], np.array([1, 0]))
            curves |= probability_curves(self.outcomes.bins[scorer], rows_per_person)
        if setting.label_is_cutoff or measures.recall is None or measures.specificity is None:
            return curves
        prevalence, trained_at = setting.prevalence or counts[1].sum() / counts.sum(), setting.training_prevalence
        if not is_model:
            return curves | {"decision": net_benefit(1 - measures.specificity, measures.recall, prevalence)}
        shift = logit(setting.prevalence) - logit(trained_at) if setting.prevalence and trained_at else 0.0
        return curves | {"decision": decision_curve(counts, prevalence, shift)}

    def _with_calibration(self, scorer: int, results: ModelResults) -> ModelResults:
        outcomes, sites = self.outcomes, results.groups.get("site", {})
        (cases, *site_cases), (products, *site_products) = outcomes.cases[scorer], outcomes.case_products[scorer]
        ratios = {
            name: ratio
            for name, *sums in zip(self.sums.grouping.sites, site_cases, site_products, strict=True)
            if name in sites and has_enough_of_each_class(sites[name]) and (ratio := observed_expected(*sums))
        }
        overall = calibration(outcomes.bins[scorer], cases, products, outcomes.residual_products[scorer])
        return replace(results, calibration=overall, site_ratios=ratios)

    def of(self, scorer: int, others: list[str]) -> ModelResults:
        measures = self._measures(scorer, 0, self.aucs[scorer], self.sums.covariances[scorer, scorer])
        prevalence = self.setting.prevalence or self.setting.training_prevalence
        results = ModelResults(
            **vars(measures),
            predictive_values=predictive_values(measures, prevalence) if prevalence else None,
            groups=self._groups(scorer),
            curves=self._curves(scorer, measures),
        )
        if scorer >= len(self.sums.models):
            return results
        loss, brier = (self.outcomes.losses[scorer] / self.outcomes.weighted[scorer, 0].sum()).tolist()
        versus = {name: self._versus(scorer, self.names.index(name)) for name in others if name != self.names[scorer]}
        return replace(self._with_calibration(scorer, results), loss=loss, brier=brier, versus=versus)


def model_results(
    schema: Schema, sums: TestSums, setting: Setting, baseline: str | None = None
) -> dict[str, ModelResults]:
    """Every scorer's results. Each model is compared with the references, and with the `baseline` model."""
    results = _Results(schema, sums, setting)
    others = [*reference_names(schema), *([baseline] if baseline else [])]
    return {name: results.of(scorer, others) for scorer, name in enumerate(results.names)}
