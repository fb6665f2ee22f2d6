"""A study on real sites, from proposing it to the finished run folder and their copies of the model."""

import secrets
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from client.deployment.results import PrivateResults, Results
from conf.deployment import DeployedRun
from data.schema import Schema
from evaluation.metrics import Deployment, Metrics
from exchange.agreement import Proposal
from exchange.documents import Request, write_document
from exchange.refusals import Refusal
from learners.cnn_lstm.memory import refuse_beyond_memory
from learners.cnn_lstm.rounds import Trainer
from learners.cnn_lstm.space import decode
from learners.cnn_lstm.stopping import check_rounds
from learners.private.fitting import require_private_family
from learners.scoring import score_at_sites
from reporting.disclosure import require_reportable, withhold_from_search, withhold_small_counts
from reporting.outputs import finish_once, reopen_run
from runs.errors import UserError
from runs.folder import FORMAT_VERSION, RunFolder, open_run, read_versioned
from runs.privacy import quieten_flower_log
from runs.progress import duration, say
from runs.seeds import stream
from server.deployment import delivery
from server.deployment.control import flower_run
from server.deployment.federation import DeployedFederation, require_enough
from server.deployment.folder import CoordinatorFolder, open_folder
from server.deployment.sites import RemoteSites
from server.private_study import PrivateStudy
from server.study import FederatedStudy, require_known_family

SHARE_TRAINED_WHEN_STOPPING_EARLY = 0.3
OTHER_EXCHANGES = 12  # for each split: the logistic regression, calibration and the test


def expected_seconds(study: FederatedStudy) -> float:
    """From one trial round of one candidate and one of a whole generation, whose results are dropped."""
    settings, trainer = study.settings, Trainer(study.training(study.plan.final))
    size, generations = settings.search_size
    positions = stream("trial round").random((size, len(settings.model.searched)))
    jobs = [trainer.job(decode(settings.model, position)) for position in positions]
    seconds = []
    for tried in (jobs[:1], jobs):
        started = time.monotonic()
        trainer.advance(tried, 1)
        seconds.append(time.monotonic() - started)
    one, rounds, checks = min(seconds), settings.federation.rounds, len(check_rounds(settings))
    others = (seconds[1] - one) * (SHARE_TRAINED_WHEN_STOPPING_EARLY if checks else 1)
    generation = rounds * (one + others) + (checks + 1) * one
    return len(study.plan.trained) * (generations * generation + (rounds + OTHER_EXCHANGES) * one)


@dataclass(frozen=True)
class _Participants:
    """What a run must find again to resume. None of it is a sum that another machine might round differently."""

    study: str
    fingerprints: dict[str, str]  # by each site's check code; empty for one that does not train

    @property
    def checksums(self) -> list[str]:
        return [self.study, *(f"{code} {fingerprint}" for code, fingerprint in self.fingerprints.items())]

    @classmethod
    def from_checksums(cls, checksums: list[str]) -> "_Participants":
        return cls(checksums[0], dict(line.partition(" ")[::2] for line in checksums[1:]))


def _with_clients(settings: DeployedRun, clients: int) -> DeployedRun:
    return replace(settings, federation=replace(settings.federation, clients=clients))


def _chosen_sites(settings: DeployedRun, folder: CoordinatorFolder, earlier: _Participants | None) -> list[Request]:
    """A run that resumes keeps its sites, whoever has been enrolled since."""
    enrolled = folder.roster().sites
    if earlier:
        sites = [site for site in enrolled.values() if site.code in earlier.fingerprints]
        if len(sites) != len(earlier.fingerprints):
            raise UserError(
                f"{settings.out} was begun by an earlier release, or with a site that is no longer enrolled. "
                "Start anew with another out=."
            )
    elif unknown := [name for name in settings.sites or () if name not in enrolled]:
        raise UserError(f"No site named {unknown[0]} is enrolled. The sites are: {', '.join(enrolled) or 'none'}.")
    else:
        sites = [enrolled[name] for name in settings.sites or enrolled]
    require_enough([site.name for site in sites], settings.masking)
    return sorted(sites, key=lambda site: site.name)


def propose(settings: DeployedRun, sites: list[Request], study: str = "") -> Proposal:
    """The study as the sites see it: without this machine's paths, or what may change when it resumes."""
    shared = replace(_with_clients(settings, len(sites)), out="", folder="", deadline=1)
    return Proposal(study or secrets.token_hex(16), Path(settings.out).resolve().name, shared, sites)


def _announce(study: FederatedStudy, federation: DeployedFederation, proposal: Proposal, out: Path) -> None:
    say(f"The study {proposal.label} has {study.summary['by_score'].sum():,} rows at {', '.join(federation.sites)}.")
    if small := [site.name for site in proposal.sites if site.name not in federation.sites]:
        say(f"Too small to train, but will get the model: {', '.join(small)}.")
    if unnamed := [site for site in federation.agreement.sharing if site not in federation.named_in_results]:
        say(f"Results of {', '.join(unnamed)} stay pooled, or subtraction would show the sites that do not share.")
    say(f"Writing to {out}. If stopped, the same command with this out= resumes.")
    say(f"From start to end, expect about {duration(expected_seconds(study))}.")


def _reportable_results(study: FederatedStudy, run: RunFolder) -> Metrics:
    """Tests and saves the models. Neither the trials that this writes nor the metrics hold a small count."""
    for split, fit in study.fits.items():
        for name, trained in fit.families.items():
            if trained.search:
                rows = int(study.statistics[split]["folds"].sum())
                search, trials = withhold_from_search(trained.search, trained.trials, rows)
                fit.families[name] = replace(trained, search=search, trials=trials)
    sums, training = score_at_sites(study.federation, study.score_task), study.statistics[study.plan.final]
    return withhold_small_counts(study.results(run, sums), study.schema, study.summary, sums, training)


def _study(study: FederatedStudy, federation: DeployedFederation, proposal: Proposal, run: RunFolder) -> Metrics:
    require_reportable(study.summary)
    _announce(study, federation, proposal, run.path)
    study.fit(run)
    metrics = replace(_reportable_results(study, run), deployment=Deployment(federation.sites, federation.masked))
    results = Results(
        study.models,
        study.final.choice.family,
        study.summary_task,
        study.score_task,
        metrics.evaluation.label_cutoff,
        metrics.evaluation.wanted_sensitivity,
        metrics.choices,
        metrics.searches,
    )
    write_document(run.path / delivery.FILE, delivery.Deliveries(proposal, federation.fingerprints, results))
    return metrics


def _private_study(
    settings: DeployedRun, schema: Schema, federation: DeployedFederation, proposal: Proposal, run: RunFolder
) -> Metrics:
    say(f"The private study {proposal.label} runs at {', '.join(federation.sites)}.")
    say(f"Writing to {run.path}. If stopped, the same command with this out= resumes, and spends nothing twice.")
    study = PrivateStudy(federation, settings, schema, run, seeded=False)
    metrics = replace(study.results(run), deployment=Deployment(federation.sites, federation.masked))
    results = PrivateResults(study.model, metrics)
    write_document(run.path / delivery.FILE, delivery.Deliveries(proposal, federation.fingerprints, results))
    return metrics


def _run(settings: DeployedRun, folder: CoordinatorFolder, earlier: _Participants | None) -> dict[str, Any]:
    sites = _chosen_sites(settings, folder, earlier)
    settings, proposal = _with_clients(settings, len(sites)), propose(settings, sites, earlier.study if earlier else "")
    require_known_family(settings)
    if settings.privacy.epsilon:
        require_private_family(settings)
    else:
        refuse_beyond_memory(settings, folder.invitation.schema, len(sites))
    with flower_run(folder) as api:
        federation = DeployedFederation(RemoteSites(api, folder, sites, settings.deadline), proposal)
        now = _Participants(proposal.id, {site.code: federation.fingerprints.get(site.name, "") for site in sites})
        for site in sites:
            if earlier and earlier.fingerprints[site.code] != now.fingerprints[site.code]:
                raise UserError(f"{site.name} {Refusal.OTHER_DATA.explanation}")
        if settings.privacy.epsilon:
            private = partial(_private_study, settings, folder.invitation.schema, federation, proposal)
            return finish_once(settings, now.checksums, private)
        study = FederatedStudy(federation, settings, folder.invitation.schema)
        return finish_once(settings, now.checksums, partial(_study, study, federation, proposal))


def _deliver_what_is_owed(settings: DeployedRun, folder: CoordinatorFolder) -> None:
    """The run is finished by now, so no fault here may hide its report."""
    out = Path(settings.out)
    if owed := delivery.still_owed(folder, out):
        try:
            with flower_run(folder) as api:
                delivery.deliver(api, folder, out, owed, settings.deadline)
        except UserError as error:
            say(f"The model has not reached {', '.join(owed)}. {error} The same command then sends it.")


def run_study(settings: DeployedRun) -> dict[str, Any]:
    """Runs a study, resumes it, or shows it if it is finished."""
    quieten_flower_log()
    folder, out = open_folder(settings.folder), Path(settings.out)
    settings = replace(settings, sites=settings.sites and tuple(sorted(set(settings.sites))))
    earlier, metrics = None, None
    if (out / "run.json").exists():
        record = read_versioned(out / "run.json", FORMAT_VERSION)
        earlier = _Participants.from_checksums(record["data"])
        # This refuses other settings before any site is troubled.
        with open_run(_with_clients(settings, record["settings"]["federation.clients"]), record["data"]) as run:
            if run.finished:
                reopen_run(run)
                metrics = run.metrics()
    metrics = metrics or _run(settings, folder, earlier)
    _deliver_what_is_owed(settings, folder)
    return metrics
