"""What the models lean on, what each split chose, and what it takes to repeat the run."""

from collections.abc import Sequence
from typing import Any

from evaluation.metrics import Metrics
from reporting.applied import applied_settings
from reporting.document import Block, Figure, Table, Text
from reporting.figures import course_figure
from reporting.wording import DASH, fraction, number, percent, setting_text, short_title


def inputs(metrics: Metrics) -> list[Block]:
    """Permutation importance, and which inputs Glowworm search kept."""
    if not metrics.importance:
        return []
    rises, selection = dict(sorted(metrics.importance.items(), key=lambda entry: -entry[1])), metrics.selection
    rows, headers = [[name, number(rise) if rise else DASH] for name, rise in rises.items()], ["Input", "Rise in loss"]
    note = (
        "The rise in the model’s test loss when one input is shuffled; a dash means that it makes no use of the "
        "input. This describes the model, not what causes the outcome."
    )
    if selection:
        headers.insert(1, "Kept by Glowworm")
        for row in rows:
            row.insert(1, f"{selection['frequency'].get(row[0], 0) * selection['runs']:.0f} of {selection['runs']}")
    bars = [max(rise, 0) / max(*rises.values(), 1e-9) for rise in rises.values()]
    blocks: list[Block] = [Table("importance", "Importance of each input", headers, rows, note, bars=bars)]
    if selection:
        split, search = list(selection["searches"].items())[-1]
        rows = [[str(own["size"]), fraction(own["score"]), ", ".join(own["features"])] for own in search["pareto"]]
        title, headers = f"The best inputs that Glowworm found at each size ({split})", ["Inputs", "Score", "Which"]
        blocks.append(Table("input_sets", title, headers, rows, text_columns=[2]))
    return blocks


def _choices(metrics: Metrics) -> Table:
    families = list(dict.fromkeys(name for choice in metrics.choices.values() for name in choice.losses))
    rows = [
        [split, short_title(own.family), DASH if own.threshold is None else percent(own.threshold)]
        + [number(own.losses[name], 4) if name in own.losses else DASH for name in families]
        for split, own in metrics.choices.items()
    ]
    headers = ["Split", "Chosen", "Flags from", *(f"Loss: {short_title(name)}" for name in families)]
    note = "The mean log loss on the inner folds, which hold no test row."
    return Table("choices", "The model that each split chose", headers, rows, note, text_columns=[1])


def _chosen_settings(metrics: Metrics) -> Table:
    by_model: dict[tuple[str, str], dict[str, Any]] = {
        (split, short_title(name)): settings
        for split, choice in metrics.choices.items()
        for name, settings in choice.settings.items()
    }
    by_model = by_model or {(split, "The network"): search.chosen for split, search in metrics.searches.items()}
    for split, search in metrics.selection["searches"].items() if metrics.selection else ():
        by_model[split, "Glowworm search"] = search["chosen"]
    rows = [[*key, setting_text(settings)] for key, settings in by_model.items() if settings]
    return Table("chosen_settings", "Each split’s settings", ["Split", "Model", "Settings"], rows, text_columns=[1, 2])


def _courses(metrics: Metrics) -> list[Figure]:
    searches = metrics.selection["searches"] if metrics.selection else {}
    glowworm: dict[str, Sequence[float | None]] = {
        f"{split}, search {repeat + 1}": course
        for split, search in searches.items()
        for repeat, course in enumerate(search["best_by_generation"])
    }
    rounds: dict[str, Sequence[float | None]] = {split: own.loss_by_round for split, own in metrics.searches.items()}
    best: dict[str, Sequence[float | None]] = {name: own.best_by_generation for name, own in metrics.searches.items()}
    charts = [
        ("rounds", "Round convergence", "The network’s loss on the inner folds.", rounds, "Round", "Validation loss"),
        ("search", "Search convergence", "F = α·accuracy − β·loss on the inner folds.", best, "Generation", "Best F"),
        ("glowworm", "Glowworm convergence", "J = score − α·(share of inputs kept).", glowworm, "Generation", "Best J"),
    ]
    return [course_figure(*own) for own in charts if any(len(course) > 1 for course in own[3].values())]


def training(metrics: Metrics) -> list[Block]:
    """Each split's choice and settings, and how the searches went."""
    return [*(table for table in (_choices(metrics), _chosen_settings(metrics)) if table.rows), *_courses(metrics)]


def reproducing(metrics: Metrics) -> list[Block]:
    """The versions, the files' checksums and the settings."""
    versions = ", ".join(f"{package} {version}" for package, version in metrics.versions.items())
    blocks: list[Block] = [Text(f"Seed {metrics.seed}. {versions}.")]
    blocks += [Text(f"{file['name']}: SHA-256 {file['sha256']}", "note") for file in metrics.data.files]
    rows = [
        [key, str(value) if isinstance(value, float) else setting_text(value)]
        for key, value in applied_settings(metrics).items()
    ]
    return [*blocks, Table("settings", "The settings that applied", ["Setting", "Value"], rows, text_columns=[1])]
