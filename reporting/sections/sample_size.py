"""Whether there were enough rows to learn from and to test on, and how many more would settle the verdict."""

from math import ceil

from evaluation.findings import DevelopmentSize, VerdictSize
from evaluation.metrics import Metrics
from evaluation.outcomes import SCORE_RULE
from reporting.document import Block, Table, Text
from reporting.wording import count, number, percent

USUAL_FEWEST_TESTED = 100  # of each label


def _about(rows: int, tested: int) -> str:
    """Rounded up to two figures, since the arithmetic is no surer than that."""
    unit: int = 10 ** max(len(str(rows)) - 2, 0)
    rounded = ceil(rows / unit) * unit
    return f"about {rounded:,} test rows like these, or {rounded - tested:,} more"


def _to_learn(metrics: Metrics, size: DevelopmentSize) -> list[Block]:
    only_split = next(iter(metrics.evaluation.splits.values())) if len(metrics.evaluation.splits) == 1 else None
    rows = only_split.training.rows if only_split else metrics.data.rows
    is_known = only_split or metrics.evaluation.name != "holdout"
    text = f"The saved model learned from {'' if is_known else 'fewer than '}{rows:,} rows. "
    text += f"A regression with a free weight for each of these inputs needs {size.needed:,}"
    if rows < max(size.for_shrinkage, size.for_optimism):
        text += ". So the sample was too small: expect a model to stay close to its simplest form, or to overfit."
    elif rows < size.needed:
        text += ". So there were enough rows for the weights, but too few to pin down the level of the risks."
    else:
        text += ". So the sample was large enough to learn from." if is_known else "."
    criteria = [
        ["Weights need shrinking by at most 10%", count(size.for_shrinkage)],
        ["Nagelkerke’s R² is flattered by at most 0.05", count(size.for_optimism)],
        ["The prevalence is known to within 0.05", count(size.for_prevalence)],
    ]
    note = (
        f"Riley’s criteria for {size.parameters} parameters, {percent(size.prevalence)} positive, and a Cox–Snell "
        f"R² of {size.r_squared:.3f}. That R² follows from the test AUC, or is 15% of the largest possible where the "
        "AUC may be chance. A neural network needs more."
    )
    return [Text(text), Table("sample_size", "Rows needed to learn from", ["Criterion", "Rows"], criteria, note)]


def _to_test(metrics: Metrics) -> Text:
    positives, negatives = metrics.main.positives, metrics.main.n - metrics.main.positives
    finding = "That meets" if min(positives, negatives) >= USUAL_FEWEST_TESTED else "That is short of"
    return Text(
        f"The test rows hold {positives:,} positives and {negatives:,} negatives. {finding} the usual minimum for "
        f"judging a model, which is {USUAL_FEWEST_TESTED} of each."
    )


def _to_settle(metrics: Metrics, size: VerdictSize) -> Text:
    versus = metrics.main.versus[SCORE_RULE]
    tested, difference = versus.n, versus.auc
    if metrics.verdict != "cannot_tell":
        return Text(f"These {tested:,} test rows were enough to tell the model from the questionnaire.")
    if size.for_worthwhile <= tested:
        text = f"These {tested:,} test rows would likely have shown an AUC difference of {size.worthwhile}."
    else:
        text = (
            f"To show an AUC difference of {size.worthwhile} from the questionnaire would take "
            f"{_about(size.for_worthwhile, tested)}."
        )
    if difference and size.for_observed and size.for_observed > tested:
        text += (
            f" If the true difference is the {number(difference.value, sign='+')} seen here, settling the verdict "
            f"would take {_about(size.for_observed, tested)}."
        )
    text += " Such a study would have an 80% chance of a verdict." * ("would take" in text)
    if metrics.evaluation.name == "holdout":
        text += f" With evaluation=nested, all {metrics.data.rows:,} rows are test rows."
    return Text(text)


def sample_size(metrics: Metrics) -> list[Block]:
    """For learning, for testing, and for the verdict."""
    if (size := metrics.sample_size) is None or metrics.evaluation.label_cutoff:
        return []
    blocks: list[Block] = [_to_settle(metrics, size.verdict)] if size.verdict and metrics.verdict else []
    blocks.append(_to_test(metrics))
    # A site's own rows are not those that the model learned from.
    if size.development and not (metrics.deployment and metrics.deployment.own_site):
        blocks += _to_learn(metrics, size.development)
    return blocks
