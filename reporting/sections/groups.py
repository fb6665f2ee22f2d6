"""The model beside the questionnaire by sex, age and site."""

from evaluation.findings import RandomEffects
from evaluation.measures import FEWEST_AT_A_SITE, has_enough_of_each_class
from evaluation.metrics import Measures, Metrics
from evaluation.outcomes import SCORE_RULE
from reporting.answers import has_artificial_sites
from reporting.diagrams import Series, forest_chart
from reporting.document import Block, Figure, Table, Text
from reporting.small_counts import SMALLEST_COUNT
from reporting.wording import DASH, correction_note, count, interval, number, with_interval

MOST_PLOTTED = 40
SHOWN = ("recall", "specificity", "auc")


def _cells(entry: Measures | None) -> list[str]:
    if entry is None or entry.n < SMALLEST_COUNT:
        return [*[DASH] * (len(SHOWN) + 2), f"< {SMALLEST_COUNT}" if entry else DASH]
    missed = entry.confusion.fn if entry.confusion else None
    return [*(with_interval(entry, own) for own in SHOWN), *map(count, (missed, entry.positives, entry.n))]


def _beside_the_rule(metrics: Metrics, by: str) -> Table:
    rule, rows = metrics.models.get(SCORE_RULE), []
    for name, own in metrics.main.groups[by].items():
        if rule and own.n >= SMALLEST_COUNT:
            theirs = rule.groups.get(by, {}).get(name)
            rows += [[f"{name}: model", *_cells(own)], [f"{name}: questionnaire", *_cells(theirs)]]
        else:
            rows.append([name, *_cells(own)])
    headers = [by.capitalize(), "Sensitivity", "Specificity", "AUC", "Missed", "Positive", "Rows"]
    note = f"Groups of fewer than {SMALLEST_COUNT} test rows get no figures."
    if by == "age":
        note += f" Ages are cut into thirds of {'these' if metrics.validation else 'the training'} rows."
    return Table(f"by_{by}", f"Performance by {by}", headers, rows, note + correction_note(metrics))


def by_sex_and_age(metrics: Metrics) -> list[Block]:
    """Whether the model serves each group as well as the questionnaire does."""
    return [_beside_the_rule(metrics, by) for by, groups in metrics.main.groups.items() if by != "site" and groups]


def _summary_row(title: str, own: RandomEffects, places: int) -> list[str]:
    new_site = " to ".join(number(end, places) for end in own.new_site) if own.new_site else DASH
    return [title, str(own.sites), interval(own.mean, places), new_site, number(own.tau, 2), f"{own.i_squared:.0%}"]


def _what_to_expect(metrics: Metrics, auc: RandomEffects, ratio: RandomEffects | None) -> str:
    if has_artificial_sites(metrics):
        return "These sites were dealt at random from one data set, so they say nothing of how real clinics differ."
    text = f"Over {auc.sites} sites the mean AUC is {interval(auc.mean)}."
    if auc.new_site is None:
        return f"{text} It takes three sites to say what to expect at a new one."
    text += " At a new site like these, expect an AUC of {:.2f} to {:.2f}".format(*auc.new_site)
    if ratio and ratio.new_site:
        text += ", and {:.2f} to {:.2f} times as many cases as the model predicts".format(*ratio.new_site)
    text += "."
    if metrics.evaluation.name in ("holdout", "nested"):
        text += (
            " Each site also helped to train the model, so a new one may do worse: evaluation=leave_site_out tests "
            "each on a model that never saw it."
        )
    return text


def _forests(metrics: Metrics) -> list[Figure]:
    main, rule, across = metrics.main, metrics.models.get(SCORE_RULE), metrics.across_sites
    steady = {name: own for name, own in main.groups["site"].items() if has_enough_of_each_class(own) and own.auc}
    names = sorted(steady, key=lambda name: -steady[name].n)[:MOST_PLOTTED]
    if across is None or len(names) < 2:
        return []
    caption = "Lines are 95% intervals, the diamond is the mean over sites, and any bar is the range for a new site."
    caption += f" The {len(names)} largest sites are drawn." * (len(names) < len(steady))
    series = [Series("Model" if rule else "", {name: steady[name].estimate("auc") for name in names}, across.auc)]
    if rule:
        scores = {name: own.estimate("auc") for name, own in rule.groups.get("site", {}).items()}
        series.append(Series("Questionnaire", scores, across.score_auc))
    figures = [Figure("forest_auc", "Forest plot of AUC", caption, forest_chart(series, "AUC"))]
    if across.observed_expected and main.site_ratios:
        ratios = Series("", {name: main.site_ratios.get(name) for name in names}, across.observed_expected)
        svg = forest_chart([ratios], "Cases observed/expected", is_ratio=True)
        caption = "Right of 1, a site has more cases than the model’s risks add up to."
        figures.append(Figure("forest_calibration", "Forest plot of calibration", caption, svg))
    return figures


def by_site(metrics: Metrics) -> list[Block]:
    """Each named site's results, and their random-effects summary."""
    if len(metrics.main.groups.get("site", {})) < 2:
        return []
    blocks: list[Block] = []
    if across := metrics.across_sites:
        blocks += [Text(_what_to_expect(metrics, across.auc, across.observed_expected))] if across.auc else []
        summaries = [
            ("Model’s AUC", across.auc, 3),
            ("Questionnaire’s AUC", across.score_auc, 3),
            ("Model’s observed/expected", across.observed_expected, 2),
        ]
        rows = [_summary_row(title, own, places) for title, own, places in summaries if own]
        note = (
            f"Over the named sites with at least {FEWEST_AT_A_SITE} test rows of each label. τ is the standard "
            "deviation between sites, of the logit of the AUC or the log of the ratio. I² is the share of the "
            "variation that is not chance. With few sites, both are very uncertain."
        )
        headers = ["Measure", "Sites", "Mean", "Range for a new site", "τ", "I²"]
        blocks += [Table("across_sites", "Random-effects summary", headers, rows, note), *_forests(metrics)]
    blocks.append(_beside_the_rule(metrics, "site"))
    if rows := [[name, interval(ratio, 2)] for name, ratio in metrics.main.site_ratios.items()]:
        blocks.append(Table("calibration_by_site", "Calibration by site", ["Site", "Observed/expected"], rows))
    return blocks
