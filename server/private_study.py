"""A differentially private study: one model, one test, and nothing from the sites but noisy sums."""

from dataclasses import replace

from conf.settings import FederatedRun
from data.schema import Schema
from data.score_rule import describe
from evaluation.characteristics import are_children
from evaluation.metrics import CHOSEN, ClassCounts, DataSummary, EvaluationSummary, Metrics, ModelResults, SplitCounts
from evaluation.noisy_measures import NoisyTest
from evaluation.outcomes import SCORE_RULE
from evaluation.privacy import PrivacyReport
from evaluation.results import package_versions
from evaluation.summary import Population
from exchange.federation import Federation
from learners.private.budget import Budget
from learners.private.fitting import fit_privately, require_private_family
from learners.private.inputs import usual_ages
from learners.private.screening import prevalence_in
from learners.private.testing import ask_test_people
from learners.registry import federated_families
from learners.saved import SavedModel, describe_saved, save_models
from runs.folder import RunFolder, identity_of
from runs.seeds import digest


def _counts(people: float, positives: float) -> ClassCounts:
    rows = max(round(people), 0)
    return ClassCounts(rows, min(max(round(positives), 0), rows))


class PrivateStudy:
    """Trains and tests as it is made. `seeded` says that the sites' noise is not secret."""

    def __init__(
        self, federation: Federation, settings: FederatedRun, schema: Schema, folder: RunFolder | None, seeded: bool
    ) -> None:
        require_private_family(settings)
        self.settings, self.schema, self.seeded = settings, schema, seeded
        if folder:  # a folder with a checkpoint outlasts an error, and with it what the sites have charged for
            folder.once(digest("private study"), bool, lambda: True)
        self.budget = Budget(federation, schema, settings.privacy, folder)
        fit = fit_privately(self.budget, settings)
        self.screened, self.calibrated = fit.screened, fit.calibrated
        self.test: NoisyTest = ask_test_people(self.budget, fit.screened, fit.calibrated)
        labelled, follow_up = self.screened.labelled, self.screened.follow_up
        self.counts = SplitCounts(_counts(labelled.total, labelled[1].total), _counts(*self.test.labelled))
        self.prevalence, self.estimable = prevalence_in(self.calibrated.counts), not (follow_up and follow_up.gap)

    @property
    def model(self) -> SavedModel:
        """The delivered model."""
        ages = usual_ages(self.schema, self.calibrated.model.preprocessor)
        population = Population(self.counts.training.rows, self.prevalence, None, ages, ())
        return SavedModel(self.calibrated.model, self.schema, population)

    def _models(self) -> dict[str, ModelResults]:
        counts, prevalence = (self.counts.test.rows, self.counts.test.positives), self.settings.prevalence
        model, *rule = (
            self.test.results(scorer, counts, prevalence or self.prevalence, self.estimable)
            for scorer in range(1 + bool(self.schema.score))
        )
        if rule:
            model = replace(model, versus={SCORE_RULE: self.test.versus_rule(counts, self.estimable)})
        return {CHOSEN: model, self.calibrated.model.kind: model} | dict(zip([SCORE_RULE], rule, strict=False))

    def _privacy(self) -> PrivacyReport:
        budget, model = self.budget, self.calibrated.model
        return PrivacyReport(
            epsilon=budget.privacy.epsilon or 0,
            delta=budget.privacy.delta,
            epsilon_spent=budget.epsilon_spent,
            seeded=self.seeded,
            sites=len(budget.federation.sites),
            noise_is_shared=budget.federation.masked,
            spending=budget.spending,
            count_error=(self.screened.labelled.total_error**2 + self.test.cells.total_error**2) ** 0.5,
            too_noisy_to_calibrate=not self.calibrated.is_reliable,
            untrained=[
                name for name in federated_families() if name not in (model.kind, model.base and model.base.kind)
            ],
        )

    def _data(self) -> DataSummary:
        schema, training, test = self.schema, self.counts.training, self.counts.test
        return DataSummary(
            name=self.settings.data.name,
            rows=training.rows + test.rows,
            positives=training.positives + test.positives,
            repeats=None,
            prevalence=self.prevalence if self.estimable else None,
            follow_up=self.screened.follow_up,
            missing={},
            synthetic=schema.synthetic,
            instrument=schema.instrument,
            label_meaning=schema.label.meaning,
            label_cutoff=None,
            score_rule=describe(schema.score) if schema.score else None,
            are_children=are_children(schema),
            units={field: spec.unit for field, spec in schema.fields.items() if spec.unit},
        )

    @property
    def metrics(self) -> Metrics:
        """All that the budget bought."""
        settings, data, models, kind = self.settings, self._data(), self._models(), self.calibrated.model.kind
        of_rule = models[SCORE_RULE].estimate("auc") if self.schema.score else None
        runs_backwards = bool(of_rule and of_rule.high < 0.5)
        has_verdict = self.schema.score and self.estimable and not runs_backwards
        evaluation = EvaluationSummary(
            name=settings.evaluation.name,
            external_data=None,
            label_cutoff=None,
            follow_up=data.follow_up,
            score_runs_backwards=runs_backwards,
            splits={settings.evaluation.name: self.counts},
            undecided_by_rule=None,
            prevalence=settings.prevalence or data.prevalence,
            prevalence_was_set=settings.prevalence is not None,
            wanted_sensitivity=None,
        )
        metrics = Metrics(
            main_model=CHOSEN,
            verdict=models[CHOSEN].versus[SCORE_RULE].verdict if has_verdict else None,
            data=data,
            evaluation=evaluation,
            models=models,
            importance={},
            settings=identity_of(settings),
            seed=settings.seed,
            versions=package_versions(),
            privacy=self._privacy(),
        )
        metrics = describe_saved(metrics, {kind: self.model}, kind, self.calibrated.sensitivity)
        # A family's `method` tells of a plain study.
        return replace(metrics, models={name: replace(own, method=None) for name, own in metrics.models.items()})

    def results(self, folder: RunFolder) -> Metrics:
        """Saves the model, and gives the metrics."""
        save_models({self.model.fitted.kind: self.model}, self.model.fitted.kind, folder.path)
        return self.metrics
