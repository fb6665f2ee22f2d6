"""Corrects for partial follow-up (Begg and Greenes 1983).

Clinics assess most people who screen positive and few of the rest. Each labelled row therefore
stands for itself and for its share of the unlabelled rows with its score at its site. Where a label
belongs to a person and not to a visit, the score that counts is the highest of that person's.
"""

import numpy as np

from data.schema import Schema
from data.score_rule import apply_rule, first_flagged, margins, score_ranks
from runs.arrays import Array

NOBODY = -1
# A range of scores cannot be estimated if it holds this share of everyone, and has labels for so few.
GAP_SHARE_OF_ROWS, GAP_LABELS, GAP_SHARE_LABELLED = 0.1, 10, 0.02


def referral_scores(schema: Schema, values: Array, person: Array | None) -> Array:
    """The rank of the score that decided on each row's follow-up: its own, or else its `person`'s highest."""
    ranks = score_ranks(schema, values)
    if person is None:
        return ranks
    highest = np.zeros(person.max(initial=0) + 1, dtype=int)
    np.maximum.at(highest, person, ranks)
    return np.asarray(highest[person])


def unlabelled_by_score(schema: Schema, values: Array, person: Array | None) -> Array:
    """How many of these rows have each score. Someone who left most questions blank was not screened."""
    if schema.score is None:
        return np.zeros(0)
    screened = apply_rule(schema, schema.score, values).answered >= 0.5
    ranks = referral_scores(schema, values, person)[screened]
    return np.bincount(ranks, minlength=len(margins(schema, schema.score))).astype(float)


def stand_ins(schema: Schema, labelled: Array) -> Array:
    """For each score, the nearest one that has labelled rows on the same side of the cut-off, or NOBODY."""
    nearest = np.full(len(labelled), NOBODY)
    for side in np.split(np.arange(len(labelled)), [first_flagged(schema)]):
        if len(known := side[labelled[side] > 0]):
            nearest[side] = known[np.abs(side[:, None] - known).argmin(axis=1)]
    return nearest


def follow_up_weights(schema: Schema, ranks: Array, unlabelled: Array) -> Array:
    """For each labelled row, the inverse of the share of its score's rows that have a label."""
    labelled = np.bincount(ranks, minlength=len(unlabelled))
    nearest = stand_ins(schema, labelled)
    stood_for = np.bincount(nearest[nearest != NOBODY], unlabelled[nearest != NOBODY], len(unlabelled))
    return np.asarray(1 + stood_for[ranks] / labelled[ranks])


def share_out(schema: Schema, unlabelled: Array, ranks_by_site: list[Array]) -> list[Array]:
    """For sites dealt at random: each gets the unlabelled rows that its labelled rows stand for."""
    if not unlabelled.any():
        return [unlabelled] * len(ranks_by_site)
    labelled = np.array([np.bincount(own, minlength=len(unlabelled)) for own in ranks_by_site])
    nearest = stand_ins(schema, labelled.sum(axis=0))
    held = np.where(nearest == NOBODY, labelled.sum(axis=1, keepdims=True), labelled[:, nearest])
    return list(unlabelled * held / held.sum(axis=0))


def widest_gap(labelled: Array, unlabelled: Array) -> tuple[int, int] | None:
    """The first and last score of the largest range that has many rows and almost no labels, if there is one."""
    labels, rows = (np.cumsum([0, *counts]) for counts in (labelled, labelled + unlabelled))
    labels, rows = labels[1:] - labels[:-1, None], rows[1:] - rows[:-1, None]  # by first and last score
    is_gap = (rows >= GAP_SHARE_OF_ROWS * rows.max()) & (labels < np.minimum(GAP_LABELS, GAP_SHARE_LABELLED * rows))
    if not is_gap.any():
        return None
    first, last = np.unravel_index(np.where(is_gap, rows, 0).argmax(), rows.shape)
    return int(first), int(last)
