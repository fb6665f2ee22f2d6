"""A site's copy of the final model, and the report on its own rows, which never leaves it."""

from dataclasses import dataclass, replace
from pathlib import Path

from client.deployment.selection import Selection
from data.site import Site
from data.split_plans import SplitPlan
from data.splitting import Split
from evaluation.metrics import CHOSEN, Choice, Deployment, Metrics, SearchSummary
from evaluation.results import assemble
from exchange.agreement import Proposal
from exchange.federation import LocalFederation
from exchange.tasks import Summarise
from learners.model import Fitted
from learners.registry import family_named
from learners.saved import SavedModel, describe_saved, save_models
from learners.scoring import Score, importance_of_first, score_at_sites
from reporting.outputs import finish_run
from runs.folder import RunFolder


@dataclass(frozen=True)
class Results:
    """The final models, and what a site needs to work out its own results. No test result is among them."""

    models: dict[str, SavedModel]
    delivered: str
    summary: Summarise
    score: Score
    label_cutoff: str | None
    wanted_sensitivity: float | None
    choices: dict[str, Choice]
    searches: dict[str, SearchSummary]

    def __post_init__(self) -> None:
        for name in self.models:  # each becomes the name of a folder
            family_named(name)

    @property
    def fitted(self) -> list[Fitted]:
        """Every model among these."""
        tested = [model for models in self.score.models.values() for model in models]
        return [*tested, *(model.fitted for model in self.models.values())]


@dataclass(frozen=True)
class PrivateResults:
    """A private study's model and results. They hold noise already, so every site may have them."""

    model: SavedModel
    metrics: Metrics

    def __post_init__(self) -> None:
        family_named(self.model.fitted.kind)  # it becomes the name of a folder

    @property
    def fitted(self) -> list[Fitted]:
        """Every model among these."""
        return [self.model.fitted]


@dataclass(frozen=True)
class Delivery:
    """A finished study, as it is sent to one site."""

    proposal: Proposal
    training: list[str]
    fingerprint: str  # of the rows that this site used; empty if it did not train, or the study is private
    results: Results | PrivateResults


def _own_metrics(delivery: Delivery, results: Results, site: Site) -> Metrics:
    settings, own = delivery.proposal.settings, LocalFederation([site])
    summary = replace(results.summary, sites=[site.name])
    score = replace(results.score, grouping=replace(results.score.grouping, sites=[site.name]))
    if site.name not in delivery.training:  # so every row can test the final models
        split = Split("all rows", settings.seed, settings.evaluation.inner_folds, test_sites=(site.name,))
        final = {name: [model.fitted] for name, model in results.models.items()}
        summary = replace(summary, plan=SplitPlan((split,), summary.plan.final))
        score = replace(score, tested=(split,), models={CHOSEN: final[results.delivered], **final})
    sums = own.total(summary), score_at_sites(own, score), importance_of_first(own, score)
    metrics = assemble(settings, site.schema, summary.plan, *sums, next(iter(results.models)), results.label_cutoff)
    return replace(
        describe_saved(metrics, results.models, results.delivered, results.wanted_sensitivity),
        data=replace(metrics.data, name=f"the records of {site.name}"),
        choices=results.choices,
        searches=results.searches,
        deployment=Deployment(delivery.training, settings.masking, own_site=site.name),
    )


def keep_results(delivery: Delivery, results: Results, rows: Selection | None, path: Path) -> str:
    """Saves the model and the site's own report, unless they are there. Gives what to tell the user."""
    folder = RunFolder(path)
    if not folder.finished:
        save_models(results.models, results.delivered, path)
        # With other rows, the site can no longer tell which of them the model has never seen.
        if rows is None or delivery.fingerprint not in ("", rows.fingerprint):
            return f"The study's model is in {path}. This site's file has changed since, so it has no report."
        finish_run(folder, _own_metrics(delivery, results, rows.used if delivery.fingerprint else rows.whole))
    return f"The study is finished. Its model and this site's own report are in {path}"


def keep_private_results(results: PrivateResults, path: Path) -> str:
    """Saves the model and the whole study's report, unless they are there. Gives what to tell the user."""
    if not (folder := RunFolder(path)).finished:
        save_models({results.model.fitted.kind: results.model}, results.model.fitted.kind, path)
        finish_run(folder, results.metrics)
    return f"The study is finished. Its model and its report are in {path}"
