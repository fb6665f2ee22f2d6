"""A run's results in plain words, for the terminal and the report alike."""

from typing import Any

from evaluation.outcomes import ITEM_SUM, SCORE_RULE

Metrics = dict[str, Any]

TITLES = {
    "cnn_lstm": "CNN–LSTM, federated",
    "logistic": "Logistic regression, federated",
    "gso_elm": "GSO-ELM, pooled data",
    "pooled": "CNN–LSTM, pooled data",
    "site_alone": "CNN–LSTM, each site alone",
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


def in_order(metrics: Metrics) -> dict[str, Any]:
    return {name: metrics["models"][name] for name in TITLES if name in metrics["models"]}


def main_name(metrics: Metrics) -> str:
    return TITLES[metrics["main_model"]].split(",")[0]


def fraction(value: float | None) -> str:
    # Rounding must not turn a model that made a mistake into a perfect one.
    return "–" if value is None else f"{value:.3f}" if value == 1 or value < 0.9995 else ">0.999"


def with_interval(entry: Metrics, measure: str) -> str:
    if entry[measure] is None:
        return "–"
    return "{} ({} to {})".format(*map(fraction, (entry[measure], *entry["intervals"][measure])))


def signed(estimate: dict[str, float] | None) -> str:
    if estimate is None:
        return "–"
    return "{:+.3f} ({:+.3f} to {:+.3f})".format(*(estimate[k] for k in ("value", "low", "high"))).replace("-", "−")


def design(metrics: Metrics) -> str:
    evaluation = metrics["evaluation"]
    return {
        "holdout": "Holdout evaluation: the test rows were set aside before any training or tuning.",
        "nested": f"Nested evaluation: each of {len(evaluation['splits'])} folds tested a model tuned on the rest.",
        "leave_site_out": "Each site was tested on a model that was tuned and trained on the other sites.",
        "external": f"External validation: trained on all rows, then tested on {evaluation['external_data']}.",
    }[evaluation["name"]]


def how_good(metrics: Metrics) -> str:
    entry = metrics["models"][metrics["main_model"]]
    c = entry["confusion"]
    return (
        f"On {entry['n']:,} test rows that it never trained on, the {main_name(metrics)} flagged {c['tp']:,} of "
        f"{c['tp'] + c['fn']:,} positives and cleared {c['tn']:,} of {c['tn'] + c['fp']:,} negatives. "
        + (f"Its AUC is {with_interval(entry, 'auc')}." if entry["auc"] is not None else "One class has no AUC.")
    )


def against_the_score(metrics: Metrics) -> str:
    rule, evaluation, name = metrics["data"]["score_rule"], metrics["evaluation"], main_name(metrics)
    if rule is None:
        return "The schema has no scoring rule, so there is no score to compare with."
    if cutoff := evaluation["label_cutoff"]:
        return (
            f"No verdict: the label is just the questionnaire's cut-off ({cutoff}). Adding up the answers gives "
            "every label, so no model can beat the score, and high accuracy shows that a model learned to add, "
            "not that it detects autism. Only labels from a diagnosis can show that."
        )
    versus = metrics["models"][metrics["main_model"]]["versus"][SCORE_RULE]
    opening = {
        "better": f"The {name} is better than the questionnaire's score",
        "worse": f"The {name} is worse than the questionnaire's score",
        "cannot_tell": f"These data cannot tell whether the {name} beats the questionnaire's score",
    }[metrics["verdict"]]
    if versus["auc"] is None:
        return f"{opening}: the test rows that the rule decides do not hold both classes."
    text = (
        f"{opening}: its AUC differs by {signed(versus['auc'])}. At the sensitivity of the rule ({rule}), "
        f"its specificity differs by {signed(versus['specificity_at_rule_sensitivity'])}."
    )
    if evaluation["name"] == "holdout" and versus["n"] < FEW_TEST_ROWS:
        text += f" {versus['n']} test rows are few; next, run evaluation=nested, which tests every row."
    return text


def whether_federating_helped(metrics: Metrics) -> str | None:
    versus = metrics.get("federation_versus", {})
    sentences = []
    if (alone := versus.get("site_alone")) and alone["auc"]:
        opening = {
            "better": "Joining the federation helped",
            "worse": "Joining the federation did harm",
            "cannot_tell": "These data cannot tell whether joining the federation helped",
        }[alone["verdict"]]
        sentences.append(f"{opening}: against each site training alone, AUC differs by {signed(alone['auc'])}.")
    if alone and (omitted := metrics["models"]["cnn_lstm"]["n"] - alone["n"]):
        sentences.append(f"{omitted:,} test rows are at sites that lack a class, and so could not train alone.")
    if (pooled := versus.get("pooled")) and pooled["auc"]:
        sentences.append(f"Against training on pooled rows, AUC differs by {signed(pooled['auc'])}.")
    if sentences and metrics["data"]["partition"] in ("iid", "dirichlet"):
        sentences.append(
            "The sites are artificial, dealt at random from one data set; real sites differ in other ways."
        )
    return " ".join(sentences) or None


def _whose_results(deployment: Metrics) -> str:
    trained = f"The sites were {', '.join(deployment['sites'])}."
    if own := deployment.get("own_site"):
        return f"{trained} These are the results on the rows of {own} alone, worked out at that site."
    masked = " Their sums were masked, so each site’s own results are only in the report at that site."
    return trained + (masked if deployment["masked"] else " Their sums were not masked.")


def caveats(metrics: Metrics) -> list[str]:
    data, evaluation = metrics["data"], metrics["evaluation"]
    notes = [_whose_results(metrics["deployment"])] if "deployment" in metrics else []
    if data["synthetic"]:
        notes.append("The training data is synthetic. These results say nothing about real children.")
    if data.get("external_is_synthetic"):
        notes.append("The test data is synthetic.")
    if data["label_cutoff"] and not evaluation["label_cutoff"]:
        notes.append(f"The training label is just the questionnaire's cut-off ({data['label_cutoff']}).")
    if undecided := evaluation["undecided_by_rule"]:
        notes.append(
            f"Blank answers leave the rule undecided for {undecided:,} test rows; comparisons with it omit them."
        )
    if repeated := data.get("test_rows_repeating_a_training_row"):
        notes.append(f"{repeated:,} test rows equal a training row at another site, which may flatter the models.")
    return notes


def answers(metrics: Metrics) -> dict[str, str]:
    questions = {
        "How good is the model?": how_good(metrics),
        "Does it beat the questionnaire’s score?": against_the_score(metrics),
        "Did joining the federation help?": whether_federating_helped(metrics),
    }
    return {question: answer for question, answer in questions.items() if answer}
