"""A site's copy of the final model, and the report on its own rows, which never leaves it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from client.deployment.selection import Selection
from data.site import Site
from data.split_plans import SplitPlan
from data.splitting import Split
from evaluation.results import assemble
from exchange.agreement import Proposal
from exchange.tasks import Summarise
from learners.saved import SavedModel, save_model
from learners.scoring import Score
from reporting.outputs import finish_run
from runs.folder import RunFolder


@dataclass(frozen=True)
class Results:
    """The final model, and what a site needs to work out its own results."""

    model: SavedModel
    summary: Summarise
    score: Score
    searches: dict[str, Any]


@dataclass(frozen=True)
class Delivery:
    """A finished study, as it is sent to one site."""

    proposal: Proposal
    training: list[str]
    fingerprint: str  # of the rows that this site used; empty if it did not train
    results: Results


def _write_report(folder: RunFolder, delivery: Delivery, site: Site) -> None:
    settings, results = delivery.proposal.settings, delivery.results
    summary, score = results.summary, results.score
    if site.name not in delivery.training:
        split = Split("all rows", settings.seed, settings.evaluation.inner_folds, test_sites=(site.name,))
        summary = replace(summary, plan=SplitPlan((split,), summary.plan.final))
        score = replace(score, tested=(split,), models={results.model.fitted.kind: [results.model.fitted]})
    grouping = replace(score.grouping, sites=[site.name])
    counts = replace(summary, sites=[site.name]).answer([site], {})
    sums = replace(score, grouping=grouping).answer([site], {})
    metrics = assemble(settings, site.schema, summary.plan, grouping, counts, sums, "cnn_lstm")
    metrics["data"]["name"] = f"the records of {site.name}"
    deployment = {"sites": delivery.training, "masked": settings.masking, "own_site": site.name}
    finish_run(folder, metrics | {"searches": results.searches, "deployment": deployment})


def keep_results(delivery: Delivery, rows: Selection | None, path: Path) -> str:
    """Saves the model and the site's own report, unless they are there. Gives what to tell the user."""
    folder = RunFolder(path)
    if not folder.finished:
        save_model(delivery.results.model, path / "model")
        # With other rows, the site can no longer tell which of them the model has never seen.
        if rows is None or delivery.fingerprint not in ("", rows.fingerprint):
            return f"The study's model is in {path}. This site's file has changed since, so it has no report."
        _write_report(folder, delivery, rows.used if delivery.fingerprint else rows.whole)
    return f"The study is finished. Its model and this site's own report are in {path}"
