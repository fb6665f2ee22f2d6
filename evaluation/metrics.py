"""Each model's entry in metrics.json, from the summed tallies. A measure that is undefined is null."""

from dataclasses import asdict
from typing import Any

import numpy as np

from data.schema import Schema
from data.score_rule import margins
from evaluation.counts import auc_and_variance
from evaluation.curves import decision_curve, net_benefit, probability_curves, ranking_curves
from evaluation.intervals import (
    Estimate,
    Paired,
    area_under_curve,
    auc_difference,
    f1_score,
    paired_proportions,
    proportion,
    specificity_gain,
)
from evaluation.outcomes import ITEM_SUM, SCORE_RULE, Grouping
from runs.arrays import Array, Sums

TRAINED_ON = {
    "cnn_lstm": "federation",
    "logistic": "federation",
    "gso_elm": "pooled data",
    "pooled": "pooled data",
    "site_alone": "each site's own data",
}


def as_json(estimate: Estimate | None) -> dict[str, float] | None:
    return None if estimate is None else asdict(estimate)


def measures(confusion: Array, auc: float, auc_variance: float, has_flags: bool = True) -> dict[str, Any]:
    (tn, fp), (fn, tp) = confusion.astype(int).tolist()
    of_flags = {
        "accuracy": proportion(tp + tn, tp + tn + fp + fn),
        "precision": proportion(tp, tp + fp),
        "recall": proportion(tp, tp + fn),
        "specificity": proportion(tn, tn + fp),
        "f1": f1_score(tp, fp + fn),
    }
    estimates = of_flags if has_flags else dict.fromkeys(of_flags)
    estimates["auc"] = area_under_curve(float(auc), float(auc_variance), min(tp + fn, tn + fp))
    return {
        "n": tp + tn + fp + fn,
        "positives": tp + fn,
        **{name: estimate and estimate.value for name, estimate in estimates.items()},
        "intervals": {name: estimate and [estimate.low, estimate.high] for name, estimate in estimates.items()},
        "confusion": {"tp": tp, "fp": fp, "fn": fn, "tn": tn} if has_flags else None,
    }


def predictive_values(entry: dict[str, Any], prevalence: float) -> dict[str, Any] | None:
    """By Bayes' rule. The range takes sensitivity and specificity at the same end of their intervals."""
    if entry["recall"] is None or entry["specificity"] is None:
        return None
    caught, cleared = (np.array([entry[m], *entry["intervals"][m]]) for m in ("recall", "specificity"))

    def share(right: Array, wrong: Array) -> dict[str, float] | None:
        return as_json(Estimate(*(right / (right + wrong)).tolist())) if (right + wrong).all() else None

    return {
        "positive": share(caught * prevalence, (1 - cleared) * (1 - prevalence)),
        "negative": share(cleared * (1 - prevalence), (1 - caught) * prevalence),
        "flagged_share": float(caught[0] * prevalence + (1 - cleared[0]) * (1 - prevalence)),
    }


def _versus(schema: Schema, sums: Sums, name: str, reference: str) -> dict[str, Any]:
    paired = Paired.from_table(sums[f"{name}/{reference}/ranks"])
    differences = {"auc": auc_difference(paired)}
    if reference == SCORE_RULE and schema.score:
        negatives, positives = sums[f"{name}/{reference}/flags"]
        cleared, caught = (negatives[0, 1], negatives[1, 0]), (positives[1, 0], positives[0, 1])
        differences |= {
            "accuracy": paired_proportions(cleared[0] + caught[0], cleared[1] + caught[1], paired.counts.sum()),
            "recall": paired_proportions(*caught, positives.sum()),
            "specificity": paired_proportions(*cleared, negatives.sum()),
            "specificity_at_rule_sensitivity": specificity_gain(paired, -margins(schema, schema.score).start),
        }
    counts = {"n": int(paired.counts.sum()), "positives": int(paired.counts[1].sum())}
    return counts | {measure: as_json(difference) for measure, difference in differences.items()}


def _groups(schema: Schema, sums: Sums, name: str, grouping: Grouping) -> dict[str, dict[str, Any]]:
    areas = {"site": (grouping.sites, sums[f"{name}/site/auc"])} if grouping.sites else {}
    for by, (names, _) in grouping.subgroups(schema, np.empty((0, len(schema.fields)))).items():
        areas[by] = names, np.array([auc_and_variance(counts) for counts in sums[f"{name}/{by}/ranks"]])
    return {
        by: {
            group: measures(confusion, auc, variance, name != ITEM_SUM)
            for group, confusion, (auc, variance) in zip(names, sums[f"{name}/{by}/confusion"], aucs, strict=True)
            if confusion.any()
        }
        for by, (names, aucs) in areas.items()
    }


def _curves(sums: Sums, name: str, label_is_cutoff: bool) -> dict[str, Any]:
    counts = sums[f"{name}/ranks"]
    if not counts.sum(axis=1).all():
        return {}
    is_model = f"{name}/losses" in sums
    curves = ranking_curves(counts) | (probability_curves(counts) if is_model else {})
    if is_model and not label_is_cutoff:
        # On the rows that the rule decides, so that its curve and the models' can be compared.
        joint = sums.get(f"{name}/{SCORE_RULE}/ranks")
        curves["decision"] = decision_curve(joint.sum(axis=2) if joint is not None and joint.any() else counts)
    elif name == SCORE_RULE and not label_is_cutoff:
        false, true = sums[f"{name}/confusion"][:, 1]
        curves["decision"] = net_benefit(false, true, counts.sum())
    return curves


def model_metrics(
    schema: Schema, sums: Sums, grouping: Grouping, prevalence: float, label_is_cutoff: bool
) -> dict[str, dict[str, Any]]:
    names = [key.split("/")[0] for key in sums if key.count("/") == 1 and key.endswith("/confusion")]
    models = {}
    for name in names:
        entry = measures(sums[f"{name}/confusion"], *auc_and_variance(sums[f"{name}/ranks"]), name != ITEM_SUM)
        if f"{name}/losses" in sums:
            if entry["n"] == 0:
                continue
            entry["loss"], entry["brier"] = (sums[f"{name}/losses"] / entry["n"]).tolist()
            entry["versus"] = {r: _versus(schema, sums, name, r) for r in (SCORE_RULE, ITEM_SUM) if r in names}
        models[name] = entry | {
            "trained_on": TRAINED_ON.get(name),
            "predictive_values": predictive_values(entry, prevalence),
            "groups": _groups(schema, sums, name, grouping),
            "curves": _curves(sums, name, label_is_cutoff),
        }
    return models
