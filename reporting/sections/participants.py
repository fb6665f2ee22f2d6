"""Who took part: their flow through the study, their characteristics, and what is missing."""

from evaluation.findings import SCORE, Profile, Validation
from evaluation.metrics import ClassCounts, Metrics
from reporting.diagrams import flow_chart
from reporting.document import Block, Figure, Table, Text
from reporting.small_counts import SMALLEST_COUNT
from reporting.wording import DASH, UNNAMED, Subjects, count, count_of, named, number, percent

MOST_FIELDS_NAMED = 3


def _classes(counts: ClassCounts | None) -> list[str]:
    if counts is None:
        return [DASH, DASH]
    return [f"< {SMALLEST_COUNT}", DASH] if 0 < counts.rows < SMALLEST_COUNT else [*map(count, vars(counts).values())]


def _use_of_rows(metrics: Metrics) -> str:
    evaluation, main = metrics.evaluation, metrics.main
    tested = f"{main.n:,} rows, {main.positives:,} positive"
    if metrics.validation:
        return f"Tested: {tested}"
    if len(evaluation.splits) > 1:
        return f"Tested once each, in {len(evaluation.splits)} splits:\n{tested}\nSaved model: trained on all rows"
    (split,) = evaluation.splits.values()
    trained = f"Training: {split.training.rows:,} rows, {split.training.positives:,} positive\n" if split else ""
    return f"{trained}{'External test set' if evaluation.name == 'external' else 'Test'}: {tested}"


def _flow(metrics: Metrics) -> Figure:
    data, subjects, steps = metrics.data, Subjects.of(metrics, tested=False), []
    # An external test set's file is among the files, and its rows are not among these.
    in_files = sum(file["unlabelled"] for file in data.files) if metrics.evaluation.name != "external" else 0
    unlabelled = in_files or (data.follow_up.unlabelled if data.follow_up else 0)
    if unlabelled is None:
        steps.append(("Screened", "No label: some"))
    elif unlabelled:
        steps.append((f"{data.rows + unlabelled:,} rows", f"No label: {unlabelled:,}"))
    sites = len(metrics.deployment.sites if metrics.deployment and not metrics.deployment.own_site else data.sites)
    sites -= metrics.evaluation.name == "external"
    labelled = f"{data.rows:,} rows with a label" + f", of {count(data.people)} people" * bool(
        data.people_with_several_rows
    )
    labelled += f", at {sites:,} sites" * (sites > 1)
    labelled += f"\n{data.positives:,} {subjects.having}\n{data.rows - data.positives:,} {subjects.lacking}"
    caption = "No row was left out for a missing input. Those who are in no file are for the authors to add."
    svg = flow_chart([*steps, (labelled, None), (_use_of_rows(metrics), None)])
    return Figure("flow", "Flow of participants", caption, svg)


def _mean(profile: Profile, name: str) -> str:
    if name not in profile.means:
        return DASH
    mean, deviation = profile.means[name]
    return number(mean, 1) + (f" ({number(deviation, 1)})" if deviation is not None else "")


def _mean_title(metrics: Metrics, name: str) -> str:
    return name + (f" in {unit}" if (unit := metrics.data.units.get(name)) else "") + ", mean (SD)"


def _category(profile: Profile, name: str, category: str) -> str:
    counts, missing = profile.counts.get(name, {}), profile.missing.get(name, 0)
    return count_of(counts.get(category), None if profile.rows is None or missing is None else profile.rows - missing)


def _by_outcome(metrics: Metrics, profiles: dict[str, Profile]) -> list[Table]:
    every = list(profiles.values())
    rows = [["Rows", *(count(own.rows) for own in every)]]
    for name in sorted(dict.fromkeys(name for own in every for name in own.means), key=lambda name: name != SCORE):
        rows.append([_mean_title(metrics, name), *(_mean(own, name) for own in every)])
    for name, categories in {name: counts for own in every for name, counts in own.counts.items()}.items():
        is_item = list(categories) == ["0", "1"]
        for category in ["1"] if is_item else categories:
            if any(own.counts.get(name, {}).get(category) != 0 for own in every):
                title = f"{name}: {'scores a point' if is_item else category}"
                rows.append([title, *(_category(own, name, category) for own in every)])
    note = "Shares are of the rows that have a value. A score with blank answers is prorated."
    tables = [Table("characteristics", "Characteristics by outcome", ["Characteristic", *profiles], rows, note)]
    if blank := [name for name in metrics.data.missing if any(name in own.missing for own in every)]:
        rows = [["Any input", *(count_of(own.incomplete, own.rows) for own in every)]]
        rows += [[name, *(count_of(own.missing.get(name, 0), own.rows) for own in every)] for name in blank]
        tables.append(Table("missing", "Missing values by outcome", ["Input", *profiles], rows))
    return tables


def _most_missing(profile: Profile) -> str:
    ordered = sorted(profile.missing.items(), key=lambda entry: -(entry[1] or 0))
    first = [f"{name} {count(rows, '(some)')}" for name, rows in ordered[:MOST_FIELDS_NAMED]]
    return ", ".join(first + ["…"] * (len(ordered) > MOST_FIELDS_NAMED)) or "none"


def _by_site(metrics: Metrics) -> list[Table]:
    sites, profiles = metrics.data.sites, metrics.characteristics.by_site if metrics.characteristics else {}
    rows = [[name, *_classes(ClassCounts(own.rows, own.positives)), *_classes(own.test)] for name, own in sites.items()]
    tables = [Table("sites", "Rows by site", ["Site", "Rows", "Positive", "Test rows", "Test rows positive"], rows)]
    profiles = {name: own for name, own in profiles.items() if own.rows is None or own.rows >= SMALLEST_COUNT}
    means = list(dict.fromkeys(name for own in profiles.values() for name in own.means))
    firsts = {name: next(iter(counts)) for own in profiles.values() for name, counts in own.counts.items() if counts}
    headers = ["Site", *(_mean_title(metrics, name) for name in means), *(f"{n}: {c}" for n, c in firsts.items())]
    headers = [own[0].upper() + own[1:] for own in (*headers, "Any input missing", "Most often missing")]
    rows = [
        [
            site,
            *(_mean(own, name) for name in means),
            *(_category(own, *first) for first in firsts.items()),
            count_of(own.incomplete, own.rows),
            _most_missing(own),
        ]
        for site, own in profiles.items()
    ]
    title = "Characteristics and missing values by site"
    tables.append(Table("site_characteristics", title, headers, rows, text_columns=[len(headers) - 1]))
    return [table for table in tables if len(table.rows) > 1]


def _development(validation: Validation, metrics: Metrics) -> Text:
    ages = f", aged {validation.training_ages}" if validation.training_ages else ""
    here = f" Here {percent(metrics.data.prevalence)} are." if metrics.data.prevalence is not None else ""
    meant = f" ({meaning})" if (meaning := named(validation.training_label)) != UNNAMED else ""
    return Text(
        f"The model had learned from {validation.training_rows:,} rows{ages}, of which "
        f"{percent(validation.training_prevalence)} were positive{meant}.{here}"
    )


def _description(metrics: Metrics) -> str:
    data = metrics.data
    text = f"{data.rows:,} rows, {data.positives:,} of them positive."
    if (meaning := data.label_cutoff or named(data.label_meaning)) != UNNAMED:
        text += f" Positive means {meaning}."
    if data.external_label_meaning and (meaning := named(data.external_label_meaning)) != UNNAMED:
        text += f" In the external test set, positive means {metrics.evaluation.label_cutoff or meaning}."
    if data.repeats and not metrics.validation:
        text += " Rows of one person, or equal in a rare pattern, stay on one side of every split: that ties "
        text += f"{data.repeats:,} to an earlier row."
    if data.repeats_across_sites:
        text += f" Rows that repeat one at another site: {data.repeats_across_sites:,}."
    if (familiar := data.test_patterns_seen_in_training) is not None:
        text += f" {familiar:.0%} of the test rows have a pattern of answers that also occurs in training."
    return text


def participants(metrics: Metrics) -> list[Block]:
    """The flow, and then the tables that a paper opens its results with."""
    data, characteristics = metrics.data, metrics.characteristics
    blocks: list[Block] = [Text(_description(metrics))]
    blocks += [_development(metrics.validation, metrics)] if metrics.validation else []
    blocks += [Text(f"{file['name']}: {note}.", "note") for file in data.files for note in file["notes"]]
    blocks.append(_flow(metrics))
    if characteristics and characteristics.by_label:
        sets = {"Training, ": characteristics.by_label, "Test, ": characteristics.external}
        sets = sets if characteristics.external else {"": characteristics.by_label}
        profiles = {
            f"{prefix}{label}".capitalize(): own[label] for prefix, own in sets.items() for label in reversed(own)
        }
        blocks += _by_outcome(metrics, profiles)
    elif blank := [[name, count(rows, "some")] for name, rows in data.missing.items() if rows != 0]:
        blocks.append(Table("missing", "Missing values", ["Input", "Rows"], blank))
    if data.missing and all(rows == 0 for rows in data.missing.values()) and metrics.evaluation.name != "external":
        blocks.append(Text("No value is missing."))
    blocks += _by_site(metrics)
    splits = metrics.evaluation.splits
    if len(splits) > 1 and any(splits.values()):
        rows = [
            [name, *_classes(own.training if own else None), *_classes(own.test if own else None)]
            for name, own in splits.items()
        ]
        headers = ["Split", "Training rows", "Training rows positive", "Test rows", "Test rows positive"]
        blocks.append(Table("splits", "Rows by split", headers, rows))
    return blocks
