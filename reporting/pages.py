"""Self-contained HTML pages, drawn from metrics.json alone."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from evaluation.metrics import read_metrics
from reporting import wording
from reporting.figures import run_figures

SMALLEST_GROUP = 5


def page(template: str, **context: Any) -> str:
    environment = Environment(
        loader=PackageLoader("reporting"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {"fraction": wording.fraction, "signed": wording.signed, "count": "{:,}".format}
    return environment.get_template(template).render(words=wording, smallest_group=SMALLEST_GROUP, **context)


def run_page(content: dict[str, Any]) -> str:
    """The report of a run, given the content of its metrics.json."""
    metrics = read_metrics(content)
    return page("run.html", m=metrics, figures=run_figures(metrics))
