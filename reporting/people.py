"""A run's result as a clinician counts it: who was missed, and who was referred needlessly."""

from dataclasses import dataclass

from evaluation.metrics import RECALIBRATED, Measures, Metrics
from evaluation.outcomes import SCORE_RULE
from reporting.wording import Subjects, listed, percent

MODEL, QUESTIONNAIRE, ADJUSTED = "the model", "the questionnaire", "the adjusted copy"
# A group is pointed out where the model misses this many more cases than the rule, and this share more.
MORE_MISSED, LOWER_SENSITIVITY = 3, 0.1


@dataclass(frozen=True)
class Mistakes:
    """One kind of mistake: among which rows, and how many each screener made of how many."""

    among: str  # such as "children with a diagnosis of autism"
    verb: str
    by_screener: dict[str, tuple[float, int]]
    are_rates: bool  # in every 100, where counts would mislead or were withheld


def _screeners(metrics: Metrics) -> dict[str, Measures]:
    names = {MODEL: metrics.main_model, ADJUSTED: RECALIBRATED, QUESTIONNAIRE: SCORE_RULE}
    return {screener: metrics.models[name] for screener, name in names.items() if name in metrics.models}


def mistakes(metrics: Metrics) -> list[Mistakes]:
    """The cases missed and the needless referrals, as far as each can be told."""
    subjects, screeners = Subjects.of(metrics), _screeners(metrics)
    are_rates = bool(metrics.evaluation.follow_up) or not all(entry.confusion for entry in screeners.values())
    missed: dict[str, tuple[float, int]] = {}
    needless: dict[str, tuple[float, int]] = {}
    for name, entry in screeners.items():
        counts = None if are_rates else entry.confusion
        if entry.recall is not None:
            missed[name] = (counts.fn, counts.fn + counts.tp) if counts else (100 * (1 - entry.recall), 100)
        if entry.specificity is not None:
            needless[name] = (counts.fp, counts.fp + counts.tn) if counts else (100 * (1 - entry.specificity), 100)
    kinds = [
        Mistakes(f"{subjects.plural} {subjects.having}", "missed", missed, are_rates),
        Mistakes(f"{subjects.plural} {subjects.lacking}", f"needlessly {subjects.acted_on}", needless, are_rates),
    ]
    return [kind for kind in kinds if MODEL in kind.by_screener]


def people_text(made: float) -> str:
    """A whole number of people, unless that would round a few down to none."""
    return f"{made:.1f}" if 0 < made < 1 else f"{made:,.0f}"


def _sentence(kind: Mistakes) -> str:
    total = kind.by_screener[MODEL][1]
    parts = [
        f"{name} {f'{kind.verb} ' * (name == MODEL)}{people_text(made)}"
        + f" of the {own:,} that it could decide" * (own != total)
        for name, (made, own) in kind.by_screener.items()
    ]
    return f"Of {'every ' * kind.are_rates}{total:,} {kind.among}, {listed(parts)}."


def who_was_missed(metrics: Metrics) -> str:
    """The report's first sentences."""
    follow_up, subjects = metrics.evaluation.follow_up, Subjects.of(metrics)
    if follow_up and follow_up.gap:
        return (
            f"How many {subjects.plural} {subjects.having} are missed cannot be told, by the model or by the "
            f"questionnaire: almost nobody was assessed among {follow_up.gap}."
        )
    sentences = list(map(_sentence, mistakes(metrics))) or [f"The model was tested on {metrics.main.n:,} rows."]
    if follow_up:
        sentences.append(f"These figures are corrected for follow-up, from the {metrics.main.n:,} who were assessed.")
    return " ".join(sentences)


def _aim(metrics: Metrics, sensitivity: float) -> str:
    follow_up, share = metrics.data.follow_up, percent(sensitivity)
    as_the_rule = metrics.data.score_rule and metrics.settings.get("threshold.sensitivity") is None
    if follow_up and follow_up.gap:  # the share of all cases is unknown
        return "as many of the known cases as the questionnaire did" if as_the_rule else f"{share} of the known cases"
    return f"{share} of cases" + ", as the questionnaire did there" * bool(as_the_rule)


def thresholds(metrics: Metrics) -> str:
    """From where the model and the questionnaire each flag, and why there."""
    sentences, wanted = [], metrics.evaluation.wanted_sensitivity
    if (risk := metrics.main.threshold) is not None:
        why = f", which was set on its training rows to catch {_aim(metrics, wanted)}" if wanted else ""
        sentences.append(
            f"The {'saved ' * (len(metrics.evaluation.splits) > 1)}model flags from a risk of {percent(risk)}{why}."
        )
        if len(metrics.evaluation.splits) > 1 and wanted:
            sentences.append("Each model that was tested set its own threshold in that way.")
    if (adjusted := metrics.models.get(RECALIBRATED)) and adjusted.threshold is not None:
        sentences.append(f"The adjusted copy flags from {percent(adjusted.threshold)} on its own scale.")
    if metrics.data.score_rule:
        sentences.append(f"The questionnaire's rule is {metrics.data.score_rule}.")
    return " ".join(sentences)


def groups_served_worse(metrics: Metrics) -> list[str]:
    """One warning, if in some sex or age band the model misses many more cases than the rule."""
    rule, warnings = metrics.models.get(SCORE_RULE), []
    for by, groups in metrics.main.groups.items() if rule and not metrics.evaluation.label_cutoff else ():
        for name, ours in groups.items():
            theirs = rule.groups.get(by, {}).get(name) if rule and by != "site" else None
            if not (theirs and ours.confusion and theirs.confusion) or ours.recall is None or theirs.recall is None:
                continue
            missed, rule_missed = ours.confusion.fn, theirs.confusion.fn
            if missed - rule_missed >= MORE_MISSED and theirs.recall - ours.recall >= LOWER_SENSITIVITY:
                warnings.append(
                    f"Where {by} is {name}, the model missed {missed:,} of {ours.positives:,} cases and the "
                    f"questionnaire {rule_missed:,}."
                )
    return [" ".join([*warnings, "Weigh that before using the model there."])] if warnings else []
