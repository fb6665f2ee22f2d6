"""Which of a run's settings played a part in it."""

from typing import Any

from evaluation.metrics import Metrics

_OF_THE_NETWORK = (
    *("search.", "fitness.", "model.", "training.", "refine_output", "scaler", "device"),
    *(f"federation.{key}" for key in ("rounds", "local_epochs", "participation", "strategy", "proximal", "server_")),
)


def searched_settings(metrics: Metrics) -> list[str]:
    """The network's settings that had more than one value to choose from."""
    values = {key.removeprefix("model."): own for key, own in metrics.settings.items() if key.startswith("model.")}
    return [name for name, own in values.items() if isinstance(own, list) and len(own) > 1]


def applied_settings(metrics: Metrics) -> dict[str, Any]:
    """By dotted name, without those that are unset or that belong to another choice."""
    settings, evaluation = metrics.settings, metrics.evaluation.name
    strategy, partition = settings.get("federation.strategy"), settings.get("federation.partition")
    applies = {
        _OF_THE_NETWORK: bool(metrics.searches),
        ("privacy.",): metrics.privacy,
        ("elm.",): bool(metrics.selection),
        ("deliver", "evaluation.inner_folds"): bool(metrics.choices or metrics.searches),
        ("search.",): bool(searched_settings(metrics)),
        ("training.weight_decay",): settings.get("training.anchored"),
        ("federation.proximal_mu",): strategy == "fedprox",
        ("federation.server_learning_rate",): strategy == "fedadam",
        ("federation.concentration",): partition == "dirichlet",
        ("federation.clients",): partition in ("iid", "dirichlet"),
        ("data.rows", "data.sites", "data.seed"): settings.get("data.name") == "demo",
        ("evaluation.test_share",): evaluation == "holdout",
        ("evaluation.outer_folds",): evaluation == "nested",
        ("compare.site_alone",): evaluation in ("holdout", "nested"),
    }
    idle = tuple(start for starts, did_apply in applies.items() if not did_apply for start in starts)
    return {
        key: value
        for key, value in settings.items()
        if value is not None and not key.startswith(idle) and (value or not key.startswith("allow."))
    }
