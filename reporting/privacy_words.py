"""A private study's guarantee and results in plain words, for the terminal and the report alike."""

from math import exp

from evaluation.metrics import Metrics
from evaluation.outcomes import SCORE_RULE
from evaluation.privacy import PrivacyReport
from reporting.wording import fraction, listed, percent, signed, with_interval

NOT_BOUGHT = (
    "There are no results by site, sex or age, no curves, no table of who took part, and no ranking of the inputs.",
    "No settings were searched, and no other model was compared.",
    "The study did not check whether the label is just a cut-off, or whether an input gives it away. "
    "Each site should run data.check on its own file.",
)
MORE = "More people, or a higher privacy.epsilon, would be needed."


def guarantee(epsilon: float, delta: float) -> str:
    """What (ε, δ) means for one person."""
    right = 1 / (1 + exp(-epsilon))
    odds = f"at most {100 * right + 0.05:.1f}% of the time" if right < 0.999 else "almost always, as far as this ε goes"
    return (
        f"ε = {epsilon:g} and δ = {delta:g} cover everything that the sites send in the whole study. Someone who "
        "knew every other record, and had to guess from even odds whether one person took part, could be right "
        f"{odds}; with nothing to go on it is 50%. δ is the small chance that is allowed on top."
    )


def _meaning(privacy: PrivacyReport) -> str:
    against = (
        f"The {privacy.sites} sites share the noise under masks. It holds against the coordinator together with any "
        "one site, for the people at the others."
        if privacy.noise_is_shared
        else "Each site adds all of the noise, so it holds for each site’s own sums."
    )
    opening = "This is what a real federation would guarantee. " if privacy.seeded else ""
    return f"{opening}{guarantee(privacy.epsilon, privacy.delta)} {against}"


def _how_good(metrics: Metrics) -> str:
    entry, names = metrics.main, {"auc": "AUC", "recall": "sensitivity", "specificity": "specificity"}
    text = f"The model is {entry.description}. It flags from a risk of {percent(entry.threshold or 0)}"
    if wanted := metrics.evaluation.wanted_sensitivity:
        text += f", which was set to catch about {percent(wanted)} of the cases"
    text += f". It was tested on about {entry.n:,} people that it never trained on."
    for measure, name in names.items():
        if own := entry.estimate(measure):
            # Noise can carry an estimate up to 1, which must not read as a perfect model.
            figure = f"{fraction(own.low)} or more" if own.value == 1 else with_interval(entry, measure)
            text += f" Its {name} is {figure}."
    hidden = [name for measure, name in names.items() if not entry.estimate(measure)]
    if hidden and not (metrics.data.follow_up and metrics.data.follow_up.gap):
        text += f" The noise hides its {listed(hidden)}. {MORE}"
    return text


def _against_the_score(metrics: Metrics) -> str | None:
    if metrics.data.score_rule is None:
        return None
    if metrics.evaluation.score_runs_backwards:
        return "No verdict: high scores go with a negative label. The items or the label are probably coded backwards."
    if metrics.verdict is None:
        return "No verdict: too few of those who screened one way have a label."
    if (difference := metrics.main.versus[SCORE_RULE].auc) is None:
        return "Through this noise, these data cannot tell whether the model beats the questionnaire’s score."
    opening = {
        "better": "Allowing for the noise, the model is better than the questionnaire’s score",
        "worse": "Allowing for the noise, the model is worse than the questionnaire’s score",
        "cannot_tell": "Through this noise, these data cannot tell whether the model beats the questionnaire’s score",
    }[metrics.verdict]
    return f"{opening}: its AUC differs by {signed(difference)}."


def answers(metrics: Metrics, privacy: PrivacyReport) -> dict[str, str]:
    """The questions that a private study answers, each with its answer."""
    questions = {
        "How good is the model?": _how_good(metrics),
        "Does it beat the questionnaire’s score?": _against_the_score(metrics),
        "What is each person guaranteed?": _meaning(privacy),
    }
    return {question: answer for question, answer in questions.items() if answer}


def _follow_up(metrics: Metrics, privacy: PrivacyReport) -> str | None:
    if (follow_up := metrics.data.follow_up) is None:
        if metrics.data.score_rule is None or metrics.data.rows > 20 * privacy.count_error:
            return None
        return (
            "No partial follow-up shows through the noise, but with so few people it could be hidden. "
            "If screen-negatives were assessed less often, the sensitivity is overstated."
        )
    text = f"Follow-up was partial: about {follow_up.unlabelled:,} of the training people have no label."
    if follow_up.gap:
        return (
            f"{text} Among {follow_up.gap}, too few were assessed to show through the noise. "
            "So the cases missed there are unknown, no measure is given, and the threshold may catch fewer than meant."
        )
    return f"{text} Measures, the threshold and the prevalence are weighted for that by score, though not by site."


def caveats(metrics: Metrics, privacy: PrivacyReport) -> list[str]:
    """What limits the answers."""
    accuracy = metrics.models[SCORE_RULE].estimate("accuracy") if SCORE_RULE in metrics.models else None
    notes = [
        privacy.seeded
        and "This is a simulation, and its output is NOT private: its noise comes from the seed. "
        "It shows what the guarantee would cost.",
        metrics.data.synthetic and "The data is synthetic. These results say nothing about real people.",
        privacy.too_noisy_to_calibrate
        and "One label has too few people for this ε. The model’s probabilities and threshold are mostly noise: "
        f"do not use them without recalibrating. {MORE}",
        bool(accuracy and accuracy.value > 0.9 and accuracy.high > 0.99)
        and "The rule makes no mistakes that show through the noise, so the label may be just the questionnaire’s "
        "cut-off. High accuracy would then show only that the model learned to add.",
        _follow_up(metrics, privacy),
    ]
    return [note for note in notes if isinstance(note, str)]


def paragraphs(metrics: Metrics, privacy: PrivacyReport) -> list[str]:
    """For the terminal."""
    return [*answers(metrics, privacy).values(), *caveats(metrics, privacy)]
