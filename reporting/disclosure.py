"""Withholds from a real federation's results every count of one to four people, and all that would give one away.

A rate is as telling as its count, since the total stands beside it. What is not withheld stays exact.
"""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from data.schema import Schema
from data.score_rule import first_flagged
from evaluation.curves import PROBABILITIES
from evaluation.findings import Characteristics
from evaluation.heterogeneity import across_sites
from evaluation.intervals import CellTotals
from evaluation.measures import FN, FP, TN, TP, TestSums, model_results
from evaluation.metrics import DataSummary, FollowUp, Measures, Metrics, ModelResults, SearchSummary
from evaluation.outcomes import ITEM_SUM, SCORE_RULE
from evaluation.results import setting_of
from reporting.safe_profiles import safe_characteristics, safe_equation
from reporting.small_counts import SMALLEST_COUNT, is_small, safe_blocks, safe_parts
from runs.arrays import Array, Sums
from runs.errors import UserError

M = TypeVar("M", bound=Measures)

# Each rate that rests on one class's flags, and that class's cells.
CELLS = {"specificity": [TN, FP], "recall": [FN, TP]}
OF_BOTH_CLASSES = ("accuracy", "precision", "f1")
NOTE = (
    "So that nobody can be singled out, a count of one to four people is withheld, with any figure or table row "
    "from which it could be worked out, and curves pool neighbouring scores. Each site's own report is exact."
)


def require_reportable(summary: Sums) -> None:
    """Refuses a study before it trains, if even its totals would have to be withheld."""
    everyone, tested = summary["by_score"].sum(axis=1), summary["by_split"][:, 1].sum(axis=0)
    if is_small(everyone, tested, everyone - tested):
        raise UserError(
            f"The test or the training rows have fewer than {SMALLEST_COUNT} of one label, so any result would "
            "point at single people. Use evaluation=nested, which tests every row, or add sites."
        )


def _shown(count: int | None, total: int) -> int | None:
    return None if count is None or is_small(count, total - count) else count


def _only(measures: M, rates: set[str]) -> M:
    """The measures, with only these of the two `CELLS` rates."""
    if not (gone := [*CELLS.keys() - rates]):
        return measures
    gone += OF_BOTH_CLASSES
    blank: dict[str, Any] = dict.fromkeys(gone)
    return replace(measures, **blank, intervals=measures.intervals | blank, confusion=None)


def _pooled(sums: TestSums, scorers: list[str]) -> TestSums:
    """The same sums, with each run of thin score bins moved into the bin of its mean probability."""
    outcomes = sums.outcomes
    bins, ranks = np.zeros_like(outcomes.bins), np.zeros_like(outcomes.ranks)
    for scorer, counts in enumerate(outcomes.bins):
        unflagged = outcomes.cells[scorer, 0, [TN, FN]] * (scorers[scorer] != ITEM_SUM)
        for block in safe_blocks(counts, unflagged):
            mean = np.average(PROBABILITIES[block], weights=counts[:, block].sum(axis=0))
            target = block.start + np.abs(PROBABILITIES[block] - mean).argmin()
            bins[scorer, :, target] = counts[:, block].sum(axis=1)
            ranks[scorer, ..., target] = outcomes.ranks[scorer, ..., block].sum(axis=-1)
    return replace(sums, outcomes=replace(outcomes, bins=bins, ranks=ranks))


class _Withholding:
    def __init__(self, metrics: Metrics, schema: Schema, summary: Sums, sums: TestSums) -> None:
        self.metrics, self.summary, self.outcomes = metrics, summary, sums.outcomes
        named = sums.grouping.sites
        self.groups = [*sums.grouping.subgroup_names(schema), *(("site", site) for site in named)]
        # By site: all rows and test rows, by label. A site's test rows are shown only where all its rows are.
        counts = dict(zip(named, summary["by_site"], strict=True))
        self.sites = safe_parts({s: own[0].sum(axis=0) for s, own in counts.items()}, summary["by_score"].sum(axis=1))
        self.tested_sites = safe_parts({s: _sides(counts[s]) for s in self.sites}, _sides(summary["by_split"]))
        self.pooled = model_results(
            schema, _pooled(sums, list(metrics.models)), setting_of(metrics.data, metrics.evaluation)
        )

    def _groups(self, scorer: int, by: str, groups: dict[str, Measures]) -> dict[str, Measures]:
        cells = self.outcomes.cells[scorer]
        own = {name: cells[1 + self.groups.index((by, name))] for name in groups}
        by_label = {name: row.reshape(2, 2).sum(axis=1) for name, row in own.items()}
        kept = self.tested_sites if by == "site" else safe_parts(by_label, cells[0].reshape(2, 2).sum(axis=1))
        kept = [name for name in groups if name in kept]
        rates = {rate: safe_parts({n: own[n][at] for n in kept}, cells[0][at]) for rate, at in CELLS.items()}
        return {name: _only(groups[name], {rate for rate in rates if name in rates[rate]}) for name in kept}

    def _rates(self, name: str) -> set[str]:
        cells = self.outcomes.cells[list(self.metrics.models).index(name), 0]
        return {rate for rate, at in CELLS.items() if name == ITEM_SUM or not is_small(cells[at])}

    def model(self, name: str) -> ModelResults:
        scorer, results, rates = list(self.metrics.models).index(name), self.metrics.models[name], self._rates(name)
        versus, curves = dict(results.versus), dict(self.pooled[name].curves)
        if SCORE_RULE in versus:
            # A paired difference and its interval give the numbers of people on whom the two disagree.
            paired = CellTotals(self.outcomes.paired[scorer], self.outcomes.paired_products[scorer])
            for rate, at in CELLS.items():
                people = [paired.people([2 * cell + flag]) for cell in at for flag in (0, 1)]
                if is_small(people) or rate not in rates & self._rates(SCORE_RULE):
                    blank: dict[str, Any] = dict.fromkeys([rate, "accuracy"])
                    versus[SCORE_RULE] = replace(versus[SCORE_RULE], **blank)
        if name == SCORE_RULE and rates != CELLS.keys():
            curves.pop("decision", None)
        return replace(
            _only(results, rates),
            versus=versus,
            curves=curves,
            site_ratios={site: own for site, own in results.site_ratios.items() if site in self.tested_sites},
            predictive_values=results.predictive_values if rates == CELLS.keys() else None,
            groups={by: kept for by, own in results.groups.items() if (kept := self._groups(scorer, by, own))},
        )

    def splits(self) -> dict[str, Any]:
        splits, counts = self.metrics.evaluation.splits, self.summary["by_split"]
        if self.metrics.evaluation.name == "leave_site_out":  # each split's test rows are a site
            sites = [name for by, name in self.groups if by == "site"]
            kept = [split for split, site in zip(splits, sites, strict=True) if site in self.sites]
        else:
            kept = safe_parts(dict(zip(splits, counts[:, 1], strict=True)), counts[:, 1].sum(axis=0))
        return {name: own if name in kept else None for name, own in splits.items()}

    def data(self, follow_up: FollowUp | None, profiles: Characteristics | None) -> DataSummary:
        data, labels = self.metrics.data, profiles.by_label.values() if profiles else ()
        # The blanks of both labels, less those of one, would give the other's.
        hidden = {field for own in labels for field, count in own.missing.items() if count is None}
        several = _shown(data.people_with_several_rows, data.people or 0)
        people = None if several is None else _shown(data.people, data.rows)
        repeats = _shown(data.repeats, data.rows)
        if people is not None and repeats is not None and is_small(repeats - (data.rows - people)):
            repeats = None
        sites = {name: data.sites[name] for name in self.sites}
        return replace(
            data,
            people=people,
            people_with_several_rows=None if people is None else several,
            repeats=repeats,
            follow_up=follow_up,
            missing={f: None if f in hidden else _shown(count, data.rows) for f, count in data.missing.items()},
            sites={name: own if name in self.tested_sites else replace(own, test=None) for name, own in sites.items()},
        )


def _sides(by_split: Array) -> Array:
    """Tested and never tested rows by label, from counts by split, side and label."""
    tested = by_split[:, 1].sum(axis=0)
    return np.array([tested, by_split[0].sum(axis=0) - tested])


def _by_side(schema: Schema, by_score: Array) -> Array:
    """Counts below the questionnaire's cut-off and from it."""
    return np.array([part.sum(axis=-1) for part in np.split(by_score, [first_flagged(schema)], axis=-1)])


def _follow_up(follow_up: FollowUp | None, schema: Schema, summary: Sums, training: Sums) -> FollowUp | None:
    """With the other totals, the labelled shares give the size of each side of the cut-off."""
    if follow_up is None:
        return None
    if is_small(*(_by_side(schema, own) for own in (summary["unlabelled"], summary["by_score"], training["by_score"]))):
        follow_up = replace(follow_up, labelled_share_below_cutoff=None, labelled_share_from_cutoff=None)
    return replace(follow_up, unlabelled=None) if is_small(follow_up.unlabelled or 0) else follow_up


def _note(sums: TestSums) -> str:
    """A withheld rate is often the one that matters most, so this says which way it lies."""
    tn, fp, fn, tp = sums.outcomes.cells[0, 0].tolist()
    few = f" The chosen model {{}} fewer than {SMALLEST_COUNT} of the {{:,}} {{}} test rows."
    missed = few.format("missed", fn + tp, "positive") * (is_small(fn) and fn + tp >= 2 * SMALLEST_COUNT)
    flagged = few.format("flagged", tn + fp, "negative") * (is_small(fp) and tn + fp >= 2 * SMALLEST_COUNT)
    return NOTE + missed + flagged


def withhold_small_counts(metrics: Metrics, schema: Schema, summary: Sums, sums: TestSums, training: Sums) -> Metrics:
    """The metrics that a coordinator may write, given the sums behind them. `training` is the saved model's."""
    withholding, evaluation = _Withholding(metrics, schema, summary, sums), metrics.evaluation
    follow_up = _follow_up(metrics.data.follow_up, schema, summary, training)
    # Unless it was set, the wanted sensitivity is the rule's on the training rows.
    is_the_rules = bool(schema.score) and metrics.settings["threshold.sensitivity"] is None
    tells = is_the_rules and is_small(_by_side(schema, training["by_score"][1]))
    profiles = metrics.characteristics and safe_characteristics(metrics.characteristics, withholding.sites, schema)
    models = {name: withholding.model(name) for name in metrics.models}
    return replace(
        metrics,
        data=withholding.data(follow_up, profiles),
        evaluation=replace(
            evaluation,
            follow_up=follow_up,
            splits=withholding.splits(),
            undecided_by_rule=_shown(evaluation.undecided_by_rule, metrics.main.n),
            wanted_sensitivity=None if tells else evaluation.wanted_sensitivity,
        ),
        models=models,
        characteristics=profiles,
        equation=metrics.equation and safe_equation(metrics.equation, schema, summary, training),
        across_sites=metrics.across_sites and across_sites(models[metrics.main_model], models.get(SCORE_RULE)),
        withheld=_note(sums),
    )


def withhold_from_search(
    search: SearchSummary, trials: list[dict[str, Any]], rows: int
) -> tuple[SearchSummary, list[dict[str, Any]]]:
    """A search without any accuracy that counts a few mistakes among `rows`, or the fitness that is made from it."""

    def tells(scores: dict[str, Any]) -> bool:
        return is_small(np.nan_to_num(np.array([accuracy := scores["accuracy"] or 0, 1 - accuracy])) * rows)

    def blanked(scores: dict[str, Any]) -> dict[str, Any]:
        return scores | {"accuracy": None, "fitness": None} if tells(scores) else scores

    telling = {trial["fitness"] for trial in trials if tells(trial)}
    best = [None if fitness in telling else fitness for fitness in search.best_by_generation]
    return replace(search, validation=blanked(search.validation), best_by_generation=best), list(map(blanked, trials))
