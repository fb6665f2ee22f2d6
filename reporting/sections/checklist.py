"""Where each item of TRIPOD+AI and TRIPOD-Cluster is, and what is left for the authors."""

from dataclasses import dataclass
from typing import Literal

from evaluation.metrics import Metrics
from reporting.document import Block, Section, Table, Text
from reporting.wording import DASH


@dataclass(frozen=True)
class Item:
    """A topic with its numbers in the two checklists. `authors` is what its `sections` leave to them."""

    ai: str
    cluster: str
    topic: str
    sections: tuple[str, ...] = ()
    authors: str | None = None
    only_for: Literal["development", "evaluation", "updating"] | None = None


ITEMS = [
    Item("1, 2", "1, 2", "Title and abstract"),
    Item("3a–c, 4", "3a, 3b", "Background, intended use, inequalities and objectives"),
    Item("5a", "4b", "Sources of data", ("methods",), "why these data, and whom they represent"),
    Item("5b, 6a–c", "4a", "Dates, setting, eligibility and treatments"),
    Item("7", "7a", "Preparing and checking the data", ("participants", "methods"), "what was done before the export"),
    Item("8a", "6a", "The outcome", ("methods",), "how and when it was assessed"),
    Item("8b, 8c, 9c", DASH, "Assessors and blinding"),
    Item("9a, 9b", "6b", "The predictors", ("participants", "methods"), "why these, and how they were measured"),
    Item("10", "5", "Sample size", ("size",), "how the size was arrived at"),
    Item("11", "7d", "Missing data", ("participants", "methods")),
    Item("12a–c", "8a, 8b", "Use of the data, models and tuning", ("methods", "training"), only_for="development"),
    Item("12d", "8f", "Handling differences in performance between sites", ("sites",)),
    Item(DASH, "8c, 12a", "Differences in parameters between sites", authors="say that one model served all sites"),
    Item("12e", "8e", "Measures and plots", ("methods",)),
    Item("12f, 24", "8g, 14", "Updating the model", ("methods", "calibration"), only_for="updating"),
    Item("12g", "8d", "How predictions were calculated", ("methods", "settings"), only_for="evaluation"),
    Item("13", DASH, "Class imbalance", ("methods", "settings"), only_for="development"),
    Item("14", "9, 15", "Fairness and subgroups", ("groups",), "any other groups that matter"),
    Item("15", DASH, "Output and threshold", ("answers", "methods"), "why that threshold suits the setting"),
    Item(
        "16, 20c", "7c, 10c", "Training against test data", ("participants",), "how the settings differ", "evaluation"
    ),
    Item("17, 18a–f, 19", "18, 19", "Ethics, funding, protocol, sharing and public involvement"),
    Item(DASH, "7b, 11", "Risk of bias at each site"),
    Item("20a, 21", "10a", "Flow and numbers of participants", ("participants",), "those who are in no file"),
    Item("20b", "10b", "Characteristics of participants", ("participants",), "dates and treatments"),
    Item("22", "12b", "The full model", ("equation",), "how to get the model folder", "development"),
    Item("23a", "13a", "Performance with intervals", ("performance", "calibration", "groups")),
    Item("23b", "13b", "Performance across sites", ("sites",)),
    Item("25, 26, 27a–c", "16a–c, 17", "Interpretation, limitations and use in care"),
]


def checklist(metrics: Metrics, sections: list[Section]) -> list[Block]:
    """Points only to sections that this report has."""
    titles, validation = {section.name: section.title for section in sections}, metrics.validation
    applies = {
        None: True,
        "development": validation is None,
        "evaluation": metrics.evaluation.name in ("validation", "external"),
        "updating": bool(validation and validation.recalibration),
    }
    rows = []
    for item in ITEMS:
        where = "; ".join(titles[name] for name in item.sections if name in titles)
        left = (item.authors or "nothing") if where or (item.authors and not item.sections) else "all of it"
        rows.append(
            [
                item.topic,
                item.ai,
                item.cluster,
                *([where or DASH, left] if applies[item.only_for] else ["does not apply", DASH]),
            ]
        )
    headers = ["Topic", "TRIPOD+AI", "TRIPOD-Cluster", "Section here", "The authors must write"]
    return [
        Text(
            "The numbers are those of TRIPOD+AI (Collins et al., BMJ 2024;385:e078378) and TRIPOD-Cluster (Debray et "
            "al. 2023, doi:10.1136/bmj-2022-071018). The topics are abridged: send a journal the checklists themselves."
        ),
        Table("checklist", "Where each item is", headers, rows, text_columns=[1, 2, 3, 4]),
    ]
