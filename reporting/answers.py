"""The questions that a study answers, and what limits the answers, for the terminal and the report alike."""

from evaluation.findings import Validation
from evaluation.metrics import RECALIBRATED, Comparison, Deployment, Metrics
from evaluation.outcomes import SCORE_RULE
from reporting.wording import (
    REFERENCES,
    data_notes,
    follow_up_note,
    in_sentence,
    interval,
    listed,
    signed,
    with_interval,
)

FEW_TEST_ROWS = 500


def _at_its_threshold(versus: Comparison | None) -> str:
    """The verdict is about ranking, but a clear difference in mistakes matters more to a clinic."""
    rates = {"misses {} cases": versus.recall, "raises {} false alarms": versus.specificity} if versus else {}
    clear = [
        words.format("fewer" if own.low > 0 else "more")
        for words, own in rates.items()
        if own and not own.low <= 0 <= own.high
    ]
    return f" At its threshold it {listed(clear)}." if clear else ""


def headline(metrics: Metrics) -> str | None:
    """Whether the data support using the model in place of the questionnaire."""
    if metrics.data.score_rule is None:
        return None
    if metrics.verdict is None:
        return "These data cannot show whether to change from the questionnaire."
    return {
        "better": "These data support a change: the model ranks cases better than the questionnaire.",
        "worse": "Keep the questionnaire: the model ranks cases worse.",
        "cannot_tell": "These data do not support a change: the model does not clearly rank cases better.",
    }[metrics.verdict] + _at_its_threshold(metrics.main.versus.get(SCORE_RULE))


def _how_good(metrics: Metrics) -> str | None:
    entry, names = metrics.main, {"recall": "sensitivity", "specificity": "specificity", "auc": "AUC"}
    parts = [
        f"its {name} is {with_interval(entry, measure)}" for measure, name in names.items() if entry.estimate(measure)
    ]
    unseen = "" if metrics.validation else " that it never trained on"
    corrected = ", corrected for those without a label" if metrics.evaluation.follow_up else ""
    return f"On {entry.n:,} test rows{unseen}{corrected}, {listed(parts)}." if parts else None


def _why_no_verdict(metrics: Metrics) -> str:
    if cutoff := metrics.evaluation.label_cutoff:
        return (
            f"the label is just the questionnaire's cut-off ({cutoff}). Adding up the answers gives the label, so no "
            "model can beat the score, and high accuracy shows that a model learned to add, not that it detects the "
            "condition. Only labels from a diagnosis can show that"
        )
    if metrics.evaluation.score_runs_backwards:
        return "high scores go with a negative label here, so beating the score would show nothing"
    if metrics.validation and metrics.validation.trained_on_this_file:
        return "the model learned from this file"
    if metrics.evaluation.follow_up and metrics.evaluation.follow_up.gap:
        return "too few of those who screened one way have a label"
    return "this study could not compare the two"


def _against_the_score(metrics: Metrics) -> str:
    if metrics.data.score_rule is None:
        return "The schema has no scoring rule, so there is no score to compare with."
    if metrics.verdict is None:
        return f"No verdict: {_why_no_verdict(metrics)}."
    versus = metrics.main.versus[SCORE_RULE]
    opening = {
        "better": "The model is better than the questionnaire's score",
        "worse": "The model is worse than the questionnaire's score",
        "cannot_tell": "These data cannot tell whether the model beats the questionnaire's score",
    }[metrics.verdict]
    if versus.auc is None:
        return f"{opening}: no fold's test rows hold both classes."
    text = f"{opening}: its AUC differs by {signed(versus.auc)}."
    rates = {"sensitivity": versus.recall, "specificity": versus.specificity}
    if differences := [f"its {name} differs by {signed(own)}" for name, own in rates.items() if own]:
        text += f" Against the rule, {' and '.join(differences)}."
    if metrics.verdict == "better" and versus.recall and versus.recall.high < 0:
        text += " So at its threshold it misses more cases; a higher threshold.sensitivity would catch more."
    if metrics.evaluation.name == "holdout" and versus.n < FEW_TEST_ROWS:
        text += f" {versus.n} test rows are few; next, run evaluation=nested, which tests every row."
    return text


def baseline_of(metrics: Metrics) -> str | None:
    """The simplest family, with which the other models are compared."""
    return next((name for own in metrics.models.values() for name in own.versus if name not in REFERENCES), None)


def _which_model(metrics: Metrics) -> str | None:
    if not metrics.main.description:
        return None
    text, choices = f"The saved model is {metrics.main.description}.", metrics.choices
    chosen = [choices[split].family for split in metrics.evaluation.splits if split in choices]
    if others := sum(family != metrics.delivered for family in chosen):
        text += f" In {others} of the {len(chosen)} splits tested, the inner folds chose another kind."
    if simplest := baseline_of(metrics):
        for name in dict.fromkeys(name for choice in choices.values() for name in choice.losses):
            if (versus := metrics.models[name].versus.get(simplest)) and versus.auc:
                text += f" The {in_sentence(name)}’s AUC differs from the {in_sentence(simplest)}’s by "
                text += f"{signed(versus.auc)}."
    return text


def _whether_risks_hold(metrics: Metrics) -> str | None:
    """A saved model's risks are what most often fail at a new clinic."""
    if not (metrics.validation and metrics.main.calibration and (ratio := metrics.main.calibration.observed_expected)):
        return None
    finding = "too low" if ratio.low > 1 else "too high" if ratio.high < 1 else "not clearly too high or too low"
    text = f"Its risks are {finding} here: the cases found were {interval(ratio, 2)} times those that it expected."
    if (adjusted := metrics.models.get(RECALIBRATED)) and adjusted.calibration:
        return (
            f"{text} For the adjusted copy, on rows that the adjustment did not see, that ratio is "
            f"{interval(adjusted.calibration.observed_expected, 2)}. The copy is in this run’s model folder."
        )
    return text + " Add recalibrate=true to save a copy adjusted to this clinic." * (not ratio.low <= 1 <= ratio.high)


def _whether_federating_helped(metrics: Metrics) -> str | None:
    sentences = []
    if (alone := metrics.federation_versus.get("site_alone")) and alone.auc:
        opening = {
            "better": "Joining the federation helped",
            "worse": "Joining the federation did harm",
            "cannot_tell": "These data cannot tell whether joining the federation helped",
        }[alone.verdict]
        sentences.append(
            f"{opening}: against each site training alone, AUC within sites differs by {signed(alone.auc)}."
        )
    if alone and (omitted := metrics.main.n - alone.n):
        sentences.append(f"{omitted:,} test rows are at sites with too few of a class to train alone.")
    if (pooled := metrics.federation_versus.get("pooled")) and pooled.auc:
        sentences.append(f"Against training on pooled rows, AUC within sites differs by {signed(pooled.auc)}.")
    if sentences and has_artificial_sites(metrics):
        sentences.append(
            "The sites are artificial, dealt at random from one data set; real sites differ in other ways."
        )
    return " ".join(sentences) or None


def has_artificial_sites(metrics: Metrics) -> bool:
    """Whether rows were dealt to sites at random."""
    return metrics.data.partition in ("iid", "dirichlet")


def answers(metrics: Metrics) -> dict[str, str]:
    """The questions that a study answers, each with its answer."""
    questions = {
        f"Does it beat {'the questionnaire’s' if metrics.data.score_rule else 'a'} score?": _against_the_score(metrics),
        "How good is the model?": _how_good(metrics),
        "Can its risks be taken at their word here?": _whether_risks_hold(metrics),
        "Which model was tested?" if metrics.validation else "Which model is delivered?": _which_model(metrics),
        "Did joining the federation help?": _whether_federating_helped(metrics),
    }
    return {question: answer for question, answer in questions.items() if answer}


def _whose_results(deployment: Deployment, named: list[str]) -> str:
    trained = f"The sites were {', '.join(deployment.sites)}."
    if own := deployment.own_site:
        return f"{trained} These are the results on the rows of {own} alone, worked out at that site."
    if not deployment.masked:
        return f"{trained} Their sums were not masked."
    hidden = [site for site in deployment.sites if site not in named]
    if not hidden:
        return f"{trained} Their sums were masked, apart from the totals and results that each chose to share."
    whose = f"the own results of {', '.join(hidden)}" if named else "each site’s own results"
    return f"{trained} Their sums were masked, so {whose} are only in the report at that site."


def _origin_warnings(validation: Validation) -> list[str]:
    notes = {
        "The model learned from this very file, so these results flatter it.": validation.trained_on_this_file,
        "The model learned from synthetic data. Do not use it for real people.": validation.trained_on_synthetic,
    }
    return [note for note, applies in notes.items() if applies]


def warnings(metrics: Metrics) -> list[str]:
    """What must be known before any figure is read."""
    notes = _origin_warnings(metrics.validation) if metrics.validation else []
    if metrics.data.synthetic:
        notes.append("The training data is synthetic. These results say nothing about real people.")
    if metrics.data.external_is_synthetic:
        notes.append("The test data is synthetic.")
    return notes


def caveats(metrics: Metrics) -> list[str]:
    """What limits the answers."""
    data, evaluation, notes = metrics.data, metrics.evaluation, []
    if metrics.deployment:
        notes.append(_whose_results(metrics.deployment, list(data.sites)))
    if metrics.withheld:
        notes.append(metrics.withheld)
    if data.label_cutoff and not evaluation.label_cutoff:
        notes.append(f"The training label is just the questionnaire's cut-off ({data.label_cutoff}).")
    if metrics.validation and (others := metrics.validation.rows_of_other_ages):
        notes.append(
            f"{others:,} rows are outside the ages that the model learned from ({metrics.validation.training_ages})."
        )
    notes += data_notes(data)
    if evaluation.name == "external" and evaluation.follow_up:
        notes.append(f"In the test data: {follow_up_note(evaluation.follow_up)}")
    if undecided := evaluation.undecided_by_rule:
        is_prorated = metrics.models[SCORE_RULE].n == metrics.main.n
        how = "are prorated from the answers given" if is_prorated else "are left out"
        notes.append(f"Blank answers leave the rule undecided for {undecided:,} test rows; their scores {how}.")
    if repeated := data.test_rows_repeating_a_training_row:
        notes.append(
            f"{repeated:,} test rows equal a training row at another site. With few inputs that happens by chance, "
            "but true copies would flatter the models."
        )
    return notes
