"""A run's report, section by section. Each is made from the metrics alone, and is left out if they lack its data."""

from evaluation.metrics import Metrics
from reporting.document import Section
from reporting.sections import checklist, equation, groups, methods, participants, performance, sample_size, training
from reporting.sections.opening import opening
from reporting.sections.private_study import private_sections

SECTIONS = {
    "answers": ("The answers", opening),
    "participants": ("Participants", participants.participants),
    "performance": ("Results on the test rows", performance.performance),
    "calibration": ("Calibration", performance.calibration),
    "groups": ("By sex and age", groups.by_sex_and_age),
    "sites": ("By site", groups.by_site),
    "size": ("Was the sample large enough?", sample_size.sample_size),
    "equation": ("The regression in full", equation.equation),
    "inputs": ("Which inputs matter", training.inputs),
    "training": ("Training and search", training.training),
    "methods": ("Methods", methods.methods),
    "settings": ("Reproducing this run", training.reproducing),
}


def run_sections(metrics: Metrics) -> list[Section]:
    """The sections that this run has data for, and last the checklist that points to them."""
    if metrics.privacy:
        return private_sections(metrics, metrics.privacy)
    sections = [Section(name, title, blocks) for name, (title, make) in SECTIONS.items() if (blocks := make(metrics))]
    return [*sections, Section("checklist", "TRIPOD checklist", checklist.checklist(metrics, sections))]
