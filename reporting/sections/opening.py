"""The first screen: people, one picture, and the answers."""

from evaluation.metrics import Metrics
from reporting import answers, people
from reporting.diagrams import mistakes_chart
from reporting.document import Block, Figure, Text


def opening(metrics: Metrics) -> list[Block]:
    """What a clinician needs, and then what limits it."""
    blocks: list[Block] = [Text(warning, "caveat") for warning in answers.warnings(metrics)]
    if headline := answers.headline(metrics):
        blocks.append(Text(headline, "lead"))
    blocks.append(Text(people.who_was_missed(metrics)))
    if kinds := people.mistakes(metrics):
        caption = "The shorter the dark bar, the better." + " Corrected for follow-up." * bool(
            metrics.evaluation.follow_up
        )
        blocks.append(Figure("mistakes", "Mistakes on the test rows", caption, mistakes_chart(kinds)))
    blocks.append(Text(people.thresholds(metrics)))
    blocks += [Text(warning, "caveat") for warning in people.groups_served_worse(metrics)]
    for question, answer in answers.answers(metrics).items():
        blocks += [Text(question, "heading"), Text(answer)]
    terms = (
        "Brackets give 95% intervals. Sensitivity is the share of cases that are flagged, and specificity the share "
        "of the others that are not. AUC is the chance that a case is ranked above someone who is not one: 0.5 is "
        "guessing and 1 is perfect."
    )
    return [*blocks, Text(terms, "note"), *(Text(caveat, "caveat") for caveat in answers.caveats(metrics))]
