"""The report of a private study, which shows only what its budget bought."""

from dataclasses import replace

from evaluation.metrics import Metrics
from evaluation.privacy import PrivacyReport
from reporting import privacy_words
from reporting.document import Block, Section, Table, Text
from reporting.sections.equation import equation
from reporting.sections.performance import performance
from reporting.wording import listed, percent, setting_text, short_title

USED_SETTINGS = ("privacy.", "deliver", "threshold.", "prevalence", "seed", "masking", "evaluation.test_share")


def _answers(metrics: Metrics, privacy: PrivacyReport) -> list[Block]:
    blocks: list[Block] = [Text(note, "caveat") for note in privacy_words.caveats(metrics, privacy)]
    for question, answer in privacy_words.answers(metrics, privacy).items():
        blocks += [Text(question, "heading"), Text(answer)]
    return [*blocks, Text("Brackets give 95% intervals, which allow for the sample and for the noise.", "note")]


def _results(metrics: Metrics, privacy: PrivacyReport) -> list[Block]:
    data, sites = metrics.data, f" at {listed(metrics.deployment.sites)}" if metrics.deployment else ""
    text = (
        f"About {data.rows:,} people{sites} have a label, give or take {2 * privacy.count_error:,.0f}, and about "
        f"{data.positives:,} are positive. Positive means {data.label_meaning}. Of a person’s several rows, one was "
        "drawn at random. Every count holds noise, and a dash stands for a figure that the noise hides."
    )
    shown = {name: own for name, own in metrics.models.items() if name != metrics.delivered}
    return [
        Text(text),
        *performance(replace(metrics, models=shown, evaluation=replace(metrics.evaluation, follow_up=None))),
    ]


def _budget(privacy: PrivacyReport) -> list[Block]:
    text = (
        "Each person either trains or tests, so each of the two sides has the whole budget. By OpenDP’s accounting, "
        f"these answers come to ε = {privacy.epsilon_spent:.3f} at δ = {privacy.delta:g}."
    )
    rows = [[own.purpose, own.side, str(own.answers), percent(own.share)] for own in privacy.spending]
    headers = ["Spent on", "People", "Noisy sums", "Share of their budget"]
    note = "A share is of the zero-concentrated privacy loss, which grows about as ε²."
    untrained = [f"The {short_title(name)} was not trained." for name in privacy.untrained]
    return [
        Text(text),
        Table("budget", "The budget", headers, rows, note, text_columns=[1]),
        Text("What it did not buy", "heading"),
        *map(Text, [*privacy_words.NOT_BOUGHT, *untrained]),
    ]


def _methods(metrics: Metrics, privacy: PrivacyReport) -> list[Block]:
    simulated = ", in a simulation whose noise was seeded" * privacy.seeded
    text = (
        f"The study was differentially private for each person at ε = {privacy.epsilon:g} and δ = {privacy.delta:g}, "
        f"over {privacy.sites} sites{simulated}. Every exchange was a sum over people with a bound on each, plus "
        "Gaussian noise, accounted as zero-concentrated privacy with OpenDP. One row of each person was used, and a "
        f"hash set aside about {percent(metrics.settings['evaluation.test_share'])} of the people for testing. The "
        f"model, {metrics.main.description}, was fitted by a fixed number of steps on clipped gradients, without a "
        "search. Its calibration and threshold came from a noisy histogram of the training people’s scores. The 95% "
        "intervals add the variance of the noise to that of the test sample."
    )
    return [Text(text)]


def _settings(metrics: Metrics) -> list[Block]:
    used = {key: value for key, value in metrics.settings.items() if key.startswith(USED_SETTINGS)}
    rows = [[key, setting_text(value)] for key, value in used.items() if value is not None]
    versions = ", ".join(f"{package} {version}" for package, version in metrics.versions.items())
    return [
        Table("settings", "The settings that a private study uses", ["Setting", "Value"], rows),
        Text(versions, "note"),
    ]


def private_sections(metrics: Metrics, privacy: PrivacyReport) -> list[Section]:
    """In place of a plain study's sections."""
    sections = [
        Section("answers", "The answers", _answers(metrics, privacy)),
        Section("performance", "Results on the test people", _results(metrics, privacy)),
        Section("budget", "How the privacy budget was spent", _budget(privacy)),
        Section("equation", "The regression in full", equation(metrics)),
        Section("methods", "Methods", _methods(metrics, privacy)),
        Section("settings", "Settings", _settings(metrics)),
    ]
    return [section for section in sections if section.blocks]
