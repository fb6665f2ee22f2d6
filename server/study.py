"""The study: summary, statistics, each family's fit, and one test. It sees only sums over sites."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from conf.settings import FederatedRun
from data.schema import Schema
from data.split_plans import plan_splits
from data.splitting import Split
from evaluation.measures import TestSums
from evaluation.metrics import CHOSEN, Metrics
from evaluation.outcomes import Grouping
from evaluation.requirements import require_sound_data, require_trainable
from evaluation.results import assemble
from exchange.federation import Federation
from exchange.tasks import Statistics, Summarise
from learners.calibration import threshold_for
from learners.choice import BEST, Fit, fit_split
from learners.contract import Training
from learners.registry import federated_families
from learners.saved import SavedModel, describe_saved, save_models
from learners.scoring import Score, importance_of_first, score_at_sites
from runs.errors import UserError
from runs.files import as_columns, write_csv
from runs.folder import RunFolder
from runs.progress import Progress
from runs.seeds import digest


def require_known_family(settings: FederatedRun) -> None:
    """Refuses a `deliver` that names no family."""
    if settings.deliver not in (choices := [BEST, *federated_families()]):
        raise UserError(f"deliver must be one of {', '.join(choices)}, not {settings.deliver!r}.")


def require_plain_study(settings: FederatedRun) -> None:
    """Keeps a study that adds no noise from passing for a private one."""
    if settings.privacy.epsilon:
        raise UserError("This command adds no noise. Use privacy.epsilon with server.simulate or server.deploy run.")


class FederatedStudy:
    """Trains and tests every family on a federation, whichever engine runs it."""

    def __init__(self, federation: Federation, settings: FederatedRun, schema: Schema) -> None:
        require_known_family(settings)
        require_plain_study(settings)
        self.federation, self.settings, self.schema = federation, settings, schema
        self.plan = plan_splits(settings.evaluation, settings.seed, federation.sites)
        self.summary_task = Summarise(digest(schema), self.plan, federation.named_in_results)
        self.summary = federation.total(self.summary_task)
        require_sound_data(schema, self.summary, federation.named_in_results, settings.allow)
        self.statistics = {split: federation.total(Statistics(split)) for split in self.plan.trained}
        for split, sums in self.statistics.items():
            require_trainable(split, sums)
        self.fits: dict[Split, Fit] = {}

    def training(self, split: Split) -> Training:
        """What a family needs to learn from this split."""
        return Training(self.federation, self.settings, self.schema, split, self.statistics[split])

    def fit(self, folder: RunFolder, on_fit: Callable[[Split, Fit], None] = lambda *_: None) -> None:
        """Fits every split, or reads back those that an earlier attempt finished."""
        progress = Progress(len(self.plan.trained))
        for index, split in enumerate(self.plan.trained):
            progress.reach(index)
            training = replace(self.training(split), folder=folder, progress=progress)
            self.fits[split] = folder.once(
                digest(split, "fit"), Fit, partial(fit_split, training, federated_families())
            )
            on_fit(split, self.fits[split])

    @property
    def checksums(self) -> list[str]:
        """Stands in for the files' checksums where the coordinator has no files. Only whole numbers count."""
        sums = [self.summary, *self.statistics.values()]
        counts = [array.tolist() for own in sums for array in own.values() if array.dtype.kind == "i"]
        return [digest(self.schema, *self.federation.sites, *counts)]

    @property
    def final(self) -> Fit:
        """The fit whose models are saved."""
        return self.fits[self.plan.final]

    @property
    def score_task(self) -> Score:
        """Tests each split's chosen model, and then every family's."""
        fits = [self.fits[split] for split in self.plan.tested]
        models = {name: [fit.families[name].final for fit in fits] for name in self.final.families}
        grouping = Grouping(self.federation.named_in_results, self.final.population.age_thirds)
        return Score(self.plan.tested, {CHOSEN: [fit.chosen for fit in fits], **models}, grouping)

    @property
    def models(self) -> dict[str, SavedModel]:
        """Each family's final model."""
        population = self.final.population
        return {name: SavedModel(own.final, self.schema, population) for name, own in self.final.families.items()}

    def results(
        self, folder: RunFolder, sums: TestSums | None = None, others: dict[str, SavedModel] | None = None
    ) -> Metrics:
        """Tests the models unless given `sums`, and saves them, any `others` and the trials."""
        task, models = self.score_task, self.models | (others or {})
        sums = sums or score_at_sites(self.federation, task)
        importance = importance_of_first(self.federation, task)
        metrics = assemble(self.settings, self.schema, self.plan, self.summary, sums, importance, next(iter(models)))
        threshold = threshold_for(self.settings.threshold, self.schema, self.statistics[self.plan.final])
        trained = [(split.name, own) for split, fit in self.fits.items() for own in fit.families.values()]
        save_models(models, self.final.choice.family, folder.path)
        write_csv(folder.path / "trials.csv", as_columns([row for _, own in trained for row in own.trials]))
        return replace(
            describe_saved(metrics, models, self.final.choice.family, threshold.sensitivity),
            choices={split.name: fit.choice for split, fit in self.fits.items()},
            searches={
                name: replace(own.search, threshold=own.final.decision.risk) for name, own in trained if own.search
            },
        )
