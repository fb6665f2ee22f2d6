"""Self-contained HTML pages, drawn from metrics.json alone."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from evaluation.metrics import Metrics
from reporting import wording
from reporting.document import Section


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("reporting"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["as_image"] = lambda svg: "data:image/svg+xml;base64," + b64encode(svg).decode()
    return environment


def page(template: str, **context: Any) -> str:
    """Fills one of the templates. Every text in it is escaped."""
    return _templates().get_template(template).render(**context)


def report_page(metrics: Metrics, sections: Sequence[Section]) -> str:
    """A run's report, from its sections."""
    study = f"{'private ' * bool(metrics.privacy)}{'screening' if metrics.data.score_rule else 'prediction'} study"
    title = (
        f"{'Validation of a saved model' if metrics.validation else study.capitalize()}: {wording.data_name(metrics)}"
    )
    return page("report.html", title=title, subtitle=wording.design(metrics), sections=sections)
