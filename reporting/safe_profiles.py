"""The table of who took part, and the means in the model's equation, without counts of one to four."""

from dataclasses import replace

import numpy as np

from data.schema import Schema
from evaluation.findings import SCORE, Characteristics, Equation, Profile
from reporting.small_counts import is_small, safe_parts
from runs.arrays import Array, Sums

BLANK = None  # stands for a missing value among a field's categories


def _blanks(profile: Profile, field: str) -> int:
    return profile.missing.get(field) or 0


def _counts_in_mean(profile: Profile, field: str, schema: Schema) -> list[float]:
    """The mean of a field coded 0 or 1, or of one that is nearly always at a bound, is a count in disguise."""
    given, (low, high) = (profile.rows or 0) - _blanks(profile, field), schema.fields[field].bounds
    mean = profile.means[field][0] if field in profile.means else low
    return [given, given * (mean - low), given * (high - mean)]


def _hide(profile: Profile, field: str) -> Profile:
    counts = {name: dict.fromkeys(own) if name == field else own for name, own in profile.counts.items()}
    return replace(profile, counts=counts, means={name: own for name, own in profile.means.items() if name != field})


def _incomplete_tells(profile: Profile) -> bool:
    """Beside the blanks by field, the incomplete rows give those with only some of the blanks."""
    incomplete, blanks = profile.incomplete or 0, np.array([count or 0 for count in profile.missing.values()])
    return is_small(
        incomplete, (profile.rows or 0) - incomplete, blanks, incomplete - blanks, blanks.sum() - incomplete
    )


def _of_a_label(profile: Profile, schema: Schema) -> Profile:
    shown, rows = (
        replace(profile, missing=dict(profile.missing), counts=dict(profile.counts), means=dict(profile.means)),
        profile.rows or 0,
    )
    for field in schema.fields:
        blanks = _blanks(profile, field)
        values = profile.counts.get(field, {"given": rows - blanks})
        kept = safe_parts({BLANK: blanks, **{name: count or 0 for name, count in values.items()}}, rows)
        if field in profile.counts:
            shown.counts[field] = {name: count if name in kept else None for name, count in values.items()}
        elif is_small(_counts_in_mean(profile, field, schema)):
            shown = _hide(shown, field)
        if blanks and BLANK not in kept:
            shown.missing[field] = None
            if field in shown.means:  # many digits would tell how many values the mean is of
                mean, deviation = shown.means[field]
                shown.means[field] = round(mean, 1), deviation and round(deviation, 1)
    if any(None in shown.counts.get(item, {}).values() for item in schema.items):
        shown = _hide(shown, SCORE)  # the mean score is the sum of the items' counts
    return replace(shown, incomplete=None) if _incomplete_tells(profile) or None in shown.missing.values() else shown


def _same_in(field: str, first: Profile, second: Profile) -> bool:
    return all(
        getattr(first, part).get(field, 0) == getattr(second, part).get(field, 0) for part in ("counts", "means")
    )


def _by_site(
    exact: Characteristics, by_label: dict[str, Profile], sites: list[str], schema: Schema
) -> dict[str, Profile]:
    """The sites add up to the labels. So what is withheld for a label is withheld for every site."""
    own = {name: exact.by_site[name] for name in sites}
    shown = {name: replace(profile, missing=dict(profile.missing)) for name, profile in own.items()}
    labels = [(profile, by_label[label]) for label, profile in exact.by_label.items()]

    def cells(profile: Profile, field: str, is_described: bool) -> Array:
        counts = [_blanks(profile, field), (profile.rows or 0) - _blanks(profile, field)]
        if not is_described:
            return np.array(counts)
        return np.array([*counts, *(profile.counts.get(field, {}).values() or _counts_in_mean(profile, field, schema))])

    for field in schema.fields:
        is_described = any(field in profile.counts or field in profile.means for profile in own.values())
        total = sum(cells(profile, field, is_described) for profile, _ in labels)
        kept = safe_parts({name: cells(profile, field, is_described) for name, profile in own.items()}, total)
        if any(
            safe.missing.get(field, 0) is None or (is_described and not _same_in(field, whole, safe))
            for whole, safe in labels
        ):
            kept = []
        for name in own.keys() - kept:
            shown[name] = _hide(shown[name], field)
            if any(field in profile.missing for profile, _ in labels):
                shown[name].missing[field] = None
    if not all(_same_in(SCORE, *pair) for pair in labels):
        shown = {name: _hide(profile, SCORE) for name, profile in shown.items()}
    candidates = [
        n for n, profile in own.items() if not _incomplete_tells(profile) and None not in shown[n].missing.values()
    ]
    totals = [safe.incomplete for _, safe in labels]
    everyone = sum(total or 0 for total in totals)
    kept = [] if None in totals else safe_parts({n: own[n].incomplete or 0 for n in candidates}, everyone)
    return {name: profile if name in kept else replace(profile, incomplete=None) for name, profile in shown.items()}


def safe_characteristics(exact: Characteristics, sites: list[str], schema: Schema) -> Characteristics:
    """The profiles by label, and those of the `sites` whose totals are shown."""
    by_label = {label: _of_a_label(profile, schema) for label, profile in exact.by_label.items()}
    return Characteristics(by_label, by_site=_by_site(exact, by_label, sites, schema))


def _fill_tells(field: str, summary: Sums, training: Sums) -> bool:
    """A blank is filled with the training rows' mean, a fraction of two counts. The other rows' follow from it."""

    def counts(histogram: Array, rows: int) -> Array:
        steps = np.arange(len(histogram))
        return np.array([rows - histogram.sum(), histogram.sum(), histogram @ steps, histogram @ steps[::-1]])

    by_label = [counts(own[:-1], own.sum()) for own in summary[f"{field}/by_label"]]
    trained = counts(training[f"{field}/histogram"], training["by_score"].sum())
    return is_small(by_label, trained, sum(by_label) - trained)


def safe_equation(equation: Equation, schema: Schema, summary: Sums, training: Sums) -> Equation:
    """Without the values for blanks that would give a small count. The saved model still has them."""
    hidden = {f for f, spec in schema.fields.items() if not spec.categories and _fill_tells(f, summary, training)}
    return replace(
        equation,
        terms=[replace(term, fill=None) if term.field in hidden else term for term in equation.terms],
        blanks={field: value for field, value in equation.blanks.items() if field not in hidden},
    )
