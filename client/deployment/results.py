"""A site's copy of the final model, and the report on its own rows, which never leaves it."""

import re
from dataclasses import replace
from pathlib import Path

from client.deployment.protocol import Delivery
from data.site import Site
from evaluation.results import assemble
from learners.saved import save_model
from reporting.outputs import finish_run
from runs.folder import RunFolder
from runs.seeds import digest


def keep_results(site: Site, fingerprint: str, delivery: Delivery, results: Path) -> Path:
    # The title is the coordinator's, so it must not steer the path or displace another study.
    title = re.sub(r"[^A-Za-z0-9_-]+", "-", delivery.title)[:60].strip("-")
    weights = [layer.tobytes() for layer in delivery.model.fitted.weights.values()]
    # A change in the test rows leaves the weights as they were, but not the report.
    study = digest(delivery.settings, *delivery.sites, *weights, fingerprint)
    folder = RunFolder(results / f"{title}-{study[:8]}".lstrip("-"))
    if not folder.finished:
        grouping = replace(delivery.score.grouping, sites=[site.name])
        summary = replace(delivery.summary, sites=[site.name]).answer([site], {})
        sums = replace(delivery.score, grouping=grouping).answer([site], {})
        metrics = assemble(delivery.settings, site.schema, delivery.summary.plan, grouping, summary, sums, "cnn_lstm")
        metrics["data"]["name"] = f"the records of {site.name}"
        deployment = {"sites": delivery.sites, "masked": delivery.settings.masking, "own_site": site.name}
        save_model(delivery.model, folder.path / "model")
        finish_run(folder, metrics | {"searches": delivery.searches, "deployment": deployment})
    return folder.path
