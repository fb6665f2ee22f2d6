"""The names and number formats that the terminal and the report share."""

from dataclasses import dataclass
from typing import Any

from data.schema import Label
from evaluation.intervals import Estimate
from evaluation.metrics import CHOSEN, RECALIBRATED, DataSummary, FollowUp, Measures, Metrics, ModelResults
from evaluation.outcomes import ITEM_SUM, SCORE_RULE
from learners.registry import family_named

REFERENCES = (SCORE_RULE, ITEM_SUM)
OTHER_TITLES = {
    CHOSEN: "Chosen model",
    RECALIBRATED: "Adjusted copy",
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
DASH = "–"
MOST_PLACES = 6
UNNAMED = "a positive label"


def short_title(name: str) -> str:
    """The name of an entry of `models`, for a reader."""
    return OTHER_TITLES.get(name) or family_named(name).title


def title(metrics: Metrics, name: str) -> str:
    """The same, with where a family's model was trained."""
    if name in OTHER_TITLES:
        return "Saved model" if name == CHOSEN and metrics.validation else OTHER_TITLES[name]
    return f"{short_title(name)}, {'federated' if metrics.models[name].trained_on == 'federation' else 'pooled data'}"


def in_sentence(name: str) -> str:
    """A title without its capital, unless it starts with an abbreviation."""
    text = short_title(name)
    return text[0].lower() + text[1:] if text.split()[0][1:].islower() else text


def in_order(metrics: Metrics) -> dict[str, ModelResults]:
    """The main model first and the questionnaire last. One that covers fewer rows has no place beside the others."""
    names = sorted(metrics.models, key=lambda name: (name != metrics.main_model, name in REFERENCES))
    if metrics.privacy:  # it trains one model, which is the chosen one
        names = [name for name in names if name in OTHER_TITLES]
    return {n: metrics.models[n] for n in names if n != "site_alone" or metrics.models[n].n == metrics.main.n}


def named(label_meaning: str) -> str:
    """What the schema says that a positive label means. Its default speaks to those who use a model, not a report."""
    return UNNAMED if label_meaning == Label.meaning else label_meaning


@dataclass(frozen=True)
class Subjects:
    """What to call the rows and their label, so that the words follow the data."""

    plural: str  # such as "children"
    having: str  # such as "with a diagnosis of autism"
    lacking: str
    acted_on: str  # a questionnaire refers; any other model only flags

    @classmethod
    def of(cls, metrics: Metrics, tested: bool = True) -> "Subjects":
        """For the test rows, or else for the data that was learned from."""
        data = metrics.data
        plural = "screenings" if data.people_with_several_rows else "children" if data.are_children else "people"
        acted_on = "referred" if data.score_rule else "flagged"
        if metrics.evaluation.label_cutoff if tested else data.label_cutoff:
            return cls(plural, "at or above the cut-off", "below it", "flagged")
        meaning = named((tested and data.external_label_meaning) or data.label_meaning)
        return cls(plural, f"with {meaning.partition(', ')[0]}", "without", acted_on)


def fraction(value: float | None) -> str:
    """To three places. Rounding must not turn a model that made a mistake into a perfect one."""
    return DASH if value is None else f"{value:.3f}" if value == 1 or value < 0.9995 else ">0.999"


def percent(share: float) -> str:
    """In whole numbers, with a decimal near either end."""
    if 0 < share < 0.0001 or 0.9995 <= share < 1:
        return "<0.01%" if share < 0.5 else ">99.9%"
    return f"{100 * share:.2g}%" if share < 0.0995 else f"{share:.1%}" if 0.99 < share < 1 else f"{share:.0%}"


def count(number: int | None, withheld: str = DASH) -> str:
    """A count, or what stands for one that was withheld."""
    return withheld if number is None else f"{number:,}"


def count_of(part: int | None, whole: int | None) -> str:
    """Such as 12 (34%)."""
    return f"{part:,} ({percent(part / whole)})" if part and whole else count(part)


def number(value: float, places: int = 3, sign: str = "") -> str:
    """With a true minus sign, which no spreadsheet takes for a formula."""
    return f"{value:{sign}z,.{places}f}".replace("-", "−") if abs(value) < 1e6 else f"{value:.1e}".replace("-", "−")


def interval(estimate: Estimate | None, places: int = 3, sign: str = "") -> str:
    """Such as −0.011 (−0.020 to 0.004). One that excludes zero gets the places that it needs to show so."""
    if estimate is None:
        return DASH
    gap = max(estimate.low, -estimate.high)
    while gap > 0 and round(gap, places) == 0 and places < MOST_PLACES:
        places += 1
    return "{} ({} to {})".format(*(number(own, places, sign) for own in (estimate.value, estimate.low, estimate.high)))


def signed(estimate: Estimate | None) -> str:
    """A difference with its interval, for a sentence."""
    return interval(estimate, sign="+")


def with_interval(entry: Measures, measure: str) -> str:
    """Such as 0.812 (0.770 to 0.851)."""
    own = entry.estimate(measure)
    return "{} ({} to {})".format(*map(fraction, (own.value, own.low, own.high))) if own else DASH


def listed(words: list[str]) -> str:
    """Such as a, b and c."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def setting_text(value: Any) -> str:
    """A setting's value, which may be a list or a mapping."""
    if isinstance(value, dict):
        parts = {key.replace("_", " "): own for key, own in value.items()}
        return ", ".join(
            f"{key} ({setting_text(own)})" if isinstance(own, dict | list) else f"{key} {setting_text(own)}"
            for key, own in parts.items()
        )
    if isinstance(value, list):
        return ", ".join(map(setting_text, value))
    return str(value).lower() if isinstance(value, bool) else f"{value:.3g}" if isinstance(value, float) else str(value)


def data_name(metrics: Metrics) -> str:
    """The preset's name, or the first few files'."""
    data = metrics.data
    own = data.files[: -1 if metrics.evaluation.external_data else None]
    names = [file["name"] for file in own] if data.name == "file" else []
    names = [*names[:3], f"{len(names) - 3} more files"] if len(names) > 4 else names
    return (listed(names) or data.name) + " (synthetic)" * data.synthetic


def external_name(metrics: Metrics) -> str:
    """The external test set's preset, or its file."""
    name, files = str(metrics.evaluation.external_data), metrics.data.files
    return str(files[-1]["name"]) if name == "file" and files else name


def design(metrics: Metrics) -> str:
    """How the test rows were kept from training."""
    evaluation = metrics.evaluation
    return {
        "holdout": "Holdout evaluation: the test rows were set aside before any training or tuning.",
        "nested": f"Nested evaluation: each of {len(evaluation.splits)} folds tested a model tuned on the rest.",
        "leave_site_out": "Each site was tested on a model that was tuned and trained on the other sites.",
        "external": f"External validation: trained on all rows, then tested on {external_name(metrics)}.",
        "validation": "Validation: a saved model was tested on every labelled row, without training.",
    }[evaluation.name]


def follow_up_note(follow_up: FollowUp) -> str:
    """How many have a label, and what was done about the rest."""
    shares = {
        "screen-positives": follow_up.labelled_share_from_cutoff,
        "screen-negatives": follow_up.labelled_share_below_cutoff,
    }
    labelled = " and ".join(f"{share:.0%} of the {side}" for side, share in shares.items() if share is not None)
    text = f"Follow-up was partial: {f'{labelled} have a label, and ' if labelled else ''}"
    text += f"{count(follow_up.unlabelled, 'some')} rows have {'none' if labelled else 'no label'}."
    if follow_up.gap:
        return (
            f"{text} Almost nobody was assessed among {follow_up.gap}, so the cases missed there are unknown. "
            "Sensitivity, specificity, AUC and prevalence cannot be estimated until a sample of them is assessed."
        )
    return (
        f"{text} Measures, thresholds and prevalence are corrected for that: each labelled row is weighted by the "
        "inverse of the share labelled at its score and site. Counts of rows are as observed."
    )


def correction_note(metrics: Metrics) -> str:
    """For a table or figure of rates: a sentence that starts with a space, or nothing."""
    follow_up = metrics.evaluation.follow_up
    return " Rates are corrected for partial follow-up; counts are as observed." * bool(follow_up and not follow_up.gap)


def data_notes(data: DataSummary) -> list[str]:
    """What a reader must know about who the rows are."""
    notes = [follow_up_note(data.follow_up)] if data.follow_up else []
    if data.people_with_several_rows:
        notes.append(
            f"The {data.rows:,} rows are of {count(data.people, 'fewer')} people, by repeated ids or exact copies. "
            "Each person's rows stay on one side of every split, and intervals count people."
        )
    notes += [f"{name} gives the label away, for all rows or for many." for name in data.gives_label_away]
    if data.score_runs_backwards:
        notes.append("The questionnaire's score runs the wrong way: high scores go with a negative label.")
    return notes
