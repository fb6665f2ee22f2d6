"""What stops a study before any training, because its answer would be wrong or there would be none."""

from conf.settings import Allow
from data.schema import Schema
from data.splitting import Split
from evaluation.concordance import auc_of
from evaluation.label_checks import runs_backwards, telltale_fields
from evaluation.summary import of_tested_data
from runs.arrays import Sums
from runs.errors import UserError


def _refuse_giveaways(schema: Schema, summary: Sums, allow: Allow) -> None:
    if not allow.giveaway and (fields := telltale_fields(schema, summary)):
        raise UserError(
            f"The input {' and '.join(fields)} gives the label away, for all rows or for many, as a field that is "
            "filled in after the assessment does. A model would look good and be of no use. Leave it out of the "
            "schema or, if it is truly known at screening, add allow.giveaway=true"
        )


def _refuse_backwards_score(summary: Sums, sites: list[str]) -> None:
    whole = [sums for sums in (summary, of_tested_data(summary)) if runs_backwards(sums)]
    if whole:
        where = f"its AUC is {auc_of(whole[0]['by_score']):.2f}"
    elif summary["sites_backwards"].any():
        named = [name for name, backwards in zip(sites, summary["sites_backwards"], strict=False) if backwards]
        where = f"at {', '.join(named) or 'some site, which data.check will show there'}"
    else:
        return
    raise UserError(
        f"The questionnaire's score runs the wrong way ({where}): high scores go with a negative label. The items "
        "or the label are probably coded the other way round. Correct the schema or data.values or, if this is "
        "meant, add allow.reversed_score=true"
    )


def require_sound_data(schema: Schema, summary: Sums, sites: list[str], allow: Allow) -> None:
    """Refuses data without test rows, with an input that gives the label away, or with a reversed score."""
    if not summary["by_split"][:, 1].any():
        raise UserError("There are too few different people to set any aside for testing.")
    if not allow.reversed_score:
        _refuse_backwards_score(summary, sites)
    _refuse_giveaways(schema, summary, allow)


def require_trainable(split: Split, sums: Sums) -> None:
    """Refuses a split in which some inner fold could not learn or could not be scored."""
    by_fold = sums["folds"]
    if (by_fold.sum(axis=0) - by_fold).min() == 0 or by_fold.sum(axis=1).min() == 0:
        # Without the counts, which a real federation must not show when they are small.
        rarer = int(by_fold.sum(axis=0).argmin())
        few = "too few" if by_fold[:, rarer].any() else "0"
        raise UserError(
            f"The training rows ({split.name}) have {few} {('negative', 'positive')[rarer]} labels. "
            f"That leaves one of the {split.inner_folds} inner folds empty or with one class to learn from."
        )
