"""A run's results in plain words, for the terminal and the report alike."""

from evaluation.intervals import Estimate
from evaluation.metrics import CHOSEN, DataSummary, Deployment, FollowUp, Measures, Metrics, ModelResults
from evaluation.outcomes import ITEM_SUM, SCORE_RULE
from learners.registry import family_named

OTHER_TITLES = {
    CHOSEN: "Chosen model",
    "pooled": "Refitted on pooled data",
    "site_alone": "Refitted at each site alone",
    SCORE_RULE: "Score rule",
    ITEM_SUM: "Sum of all items",
}
MEASURES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Sensitivity",
    "specificity": "Specificity",
    "f1": "F1",
    "auc": "AUC",
}
VERDICTS = {"better": "better", "worse": "worse", "cannot_tell": "these data cannot tell", None: "no verdict"}
FEW_TEST_ROWS = 500


def short_title(name: str) -> str:
    """The name of an entry of `models`, for a reader."""
    return OTHER_TITLES.get(name) or family_named(name).title


def title(metrics: Metrics, name: str) -> str:
    """The same, with where a family's model was trained."""
    if name in OTHER_TITLES:
        return OTHER_TITLES[name]
    return f"{short_title(name)}, {'federated' if metrics.models[name].trained_on == 'federation' else 'pooled data'}"


def in_order(metrics: Metrics) -> dict[str, ModelResults]:
    """The main model first and the questionnaire last. One that covers fewer rows has no place beside the others."""
    names = sorted(metrics.models, key=lambda name: (name != metrics.main_model, name in (SCORE_RULE, ITEM_SUM)))
    return {n: metrics.models[n] for n in names if n != "site_alone" or metrics.models[n].n == metrics.main.n}


def main_name(metrics: Metrics) -> str:
    """What to call the model that the run is about, within a sentence."""
    name = short_title(metrics.main_model)
    return name.lower() if metrics.main_model == CHOSEN else name


def fraction(value: float | None) -> str:
    """To three places. Rounding must not turn a model that made a mistake into a perfect one."""
    return "–" if value is None else f"{value:.3f}" if value == 1 or value < 0.9995 else ">0.999"


def count(number: int | None, withheld: str = "–") -> str:
    """A count, or what stands for one that was withheld."""
    return withheld if number is None else f"{number:,}"


def with_interval(entry: Measures, measure: str) -> str:
    """Such as 0.812 (0.770 to 0.851)."""
    own = entry.estimate(measure)
    return "{} ({} to {})".format(*map(fraction, (own.value, own.low, own.high))) if own else "–"


def signed(estimate: Estimate | None) -> str:
    """A difference with its interval."""
    return f"{estimate.value:+.3f} ({estimate.low:+.3f} to {estimate.high:+.3f})".replace("-", "−") if estimate else "–"


def design(metrics: Metrics) -> str:
    """How the test rows were kept from training."""
    evaluation = metrics.evaluation
    return {
        "holdout": "Holdout evaluation: the test rows were set aside before any training or tuning.",
        "nested": f"Nested evaluation: each of {len(evaluation.splits)} folds tested a model tuned on the rest.",
        "leave_site_out": "Each site was tested on a model that was tuned and trained on the other sites.",
        "external": f"External validation: trained on all rows, then tested on {evaluation.external_data}.",
    }[evaluation.name]


def _how_good(metrics: Metrics) -> str:
    entry, counts = metrics.main, metrics.main.confusion
    text = f"On {entry.n:,} test rows that it never trained on, the {main_name(metrics)}"
    if counts:
        text += f" flagged {counts.tp:,} of {entry.positives:,} positives"
        text += f" and cleared {counts.tn:,} of {counts.tn + counts.fp:,} negatives."
    if metrics.evaluation.follow_up and entry.recall is not None:
        text += (
            f" Corrected for those without a label, its sensitivity is {with_interval(entry, 'recall')} and its "
            f"specificity {with_interval(entry, 'specificity')}."
        )
    return text + (f" Its AUC is {with_interval(entry, 'auc')}." if entry.auc is not None else "")


def _which_model(metrics: Metrics) -> str | None:
    if not metrics.choices or metrics.delivered is None:
        return None
    text = f"The saved model is {metrics.main.description}."
    chosen = [metrics.choices[split].family for split in metrics.evaluation.splits]
    if others := sum(family != metrics.delivered for family in chosen):
        text += f" In {others} of the {len(chosen)} splits tested, the inner folds chose another kind."
    simplest, *later = next(iter(metrics.choices.values())).losses
    for name in later:
        if difference := metrics.models[name].versus[simplest].auc:
            rivals = f"The {short_title(name)}’s AUC differs from the {short_title(simplest).lower()}’s"
            text += f" {rivals} by {signed(difference)}."
    return text


def _against_the_score(metrics: Metrics) -> str:
    rule, evaluation, name = metrics.data.score_rule, metrics.evaluation, main_name(metrics)
    if rule is None:
        return "The schema has no scoring rule, so there is no score to compare with."
    if cutoff := evaluation.label_cutoff:
        return (
            f"No verdict: the label is just the questionnaire's cut-off ({cutoff}). Adding up the answers gives "
            "the label, so no model can beat the score, and high accuracy shows that a model learned to add, "
            "not that it detects the condition. Only labels from a diagnosis can show that."
        )
    if evaluation.score_runs_backwards:
        return "No verdict: high scores go with a negative label here, so beating the score would show nothing."
    if metrics.verdict is None:
        return "No verdict: too few of those who screened one way have a label."
    versus = metrics.main.versus[SCORE_RULE]
    opening = {
        "better": f"The {name} is better than the questionnaire's score",
        "worse": f"The {name} is worse than the questionnaire's score",
        "cannot_tell": f"These data cannot tell whether the {name} beats the questionnaire's score",
    }[metrics.verdict]
    if versus.auc is None:
        return f"{opening}: no fold's test rows hold both classes."
    text = (
        f"{opening}: its AUC differs by {signed(versus.auc)}. Against the rule ({rule}), its sensitivity differs by "
        f"{signed(versus.recall)} and its specificity by {signed(versus.specificity)}."
    )
    if evaluation.name == "holdout" and versus.n < FEW_TEST_ROWS:
        text += f" {versus.n} test rows are few; next, run evaluation=nested, which tests every row."
    return text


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
        sentences.append(f"Against training on pooled rows, it differs by {signed(pooled.auc)}.")
    if sentences and metrics.data.partition in ("iid", "dirichlet"):
        sentences.append(
            "The sites are artificial, dealt at random from one data set; real sites differ in other ways."
        )
    return " ".join(sentences) or None


def _whose_results(deployment: Deployment) -> str:
    trained = f"The sites were {', '.join(deployment.sites)}."
    if own := deployment.own_site:
        return f"{trained} These are the results on the rows of {own} alone, worked out at that site."
    masked = " Their sums were masked, so each site’s own results are only in the report at that site."
    return trained + (masked if deployment.masked else " Their sums were not masked.")


def _follow_up_note(follow_up: FollowUp) -> str:
    shares = {
        "screen-positives": follow_up.labelled_share_from_cutoff,
        "screen-negatives": follow_up.labelled_share_below_cutoff,
    }
    labelled = " and ".join(f"{share:.0%} of the {side}" for side, share in shares.items() if share is not None)
    text = f"Follow-up was partial: {labelled} have a label, and {count(follow_up.unlabelled, 'some')} rows have none."
    if follow_up.gap:
        return (
            f"{text} Almost nobody was assessed among {follow_up.gap}, so the cases missed there are unknown. "
            "Sensitivity, specificity, AUC and prevalence cannot be estimated until a sample of them is assessed."
        )
    return (
        f"{text} Measures, thresholds and prevalence are corrected for that: each labelled row is weighted by the "
        "inverse of the share labelled at its score and site. Counts of rows are as observed."
    )


def data_notes(data: DataSummary) -> list[str]:
    """What a reader must know about who the rows are."""
    notes = [_follow_up_note(data.follow_up)] if data.follow_up else []
    if data.people_with_several_rows:
        notes.append(
            f"The {data.rows:,} rows are of {data.people:,} people, by repeated ids or exact copies. Each person's "
            "rows stay on one side of every split, and intervals count people."
        )
    notes += [f"{name} gives the label away, for all rows or for many." for name in data.gives_label_away]
    if data.score_runs_backwards:
        notes.append("The questionnaire's score runs the wrong way: high scores go with a negative label.")
    return notes


def caveats(metrics: Metrics) -> list[str]:
    """What limits the answers."""
    data, evaluation = metrics.data, metrics.evaluation
    notes = [_whose_results(metrics.deployment)] if metrics.deployment else []
    if data.synthetic:
        notes.append("The training data is synthetic. These results say nothing about real people.")
    if data.external_is_synthetic:
        notes.append("The test data is synthetic.")
    if data.label_cutoff and not evaluation.label_cutoff:
        notes.append(f"The training label is just the questionnaire's cut-off ({data.label_cutoff}).")
    notes += data_notes(data)
    if evaluation.name == "external" and evaluation.follow_up:
        notes.append(f"In the test data: {_follow_up_note(evaluation.follow_up)}")
    if undecided := evaluation.undecided_by_rule:
        how = (
            "are prorated from the answers given" if metrics.models[SCORE_RULE].n == metrics.main.n else "are left out"
        )
        notes.append(f"Blank answers leave the rule undecided for {undecided:,} test rows; their scores {how}.")
    if repeated := data.test_rows_repeating_a_training_row:
        notes.append(f"{repeated:,} test rows equal a training row at another site. Copies would flatter the models.")
    return notes


def answers(metrics: Metrics) -> dict[str, str]:
    """The questions that a study answers, each with its answer."""
    questions = {
        "How good is the model?": _how_good(metrics),
        "Does it beat the questionnaire’s score?": _against_the_score(metrics),
        "Which model is delivered?": _which_model(metrics),
        "Did joining the federation help?": _whether_federating_helped(metrics),
    }
    return {question: answer for question, answer in questions.items() if answer}
