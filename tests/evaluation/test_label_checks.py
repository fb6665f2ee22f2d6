import numpy as np
import pytest
from scipy.special import expit

from data.records import Records
from data.schema import load_schema
from data.site import Site
from evaluation.summary import describe_data, site_sums

SCHEMA = load_schema("qchat10")


def answers(rows, seed):
    generator = np.random.default_rng(seed)
    values = np.zeros((rows, len(SCHEMA.fields)))
    values[:, :10] = generator.random((rows, 10)) < generator.random((rows, 1)) * 0.8
    return values, values[:, :10].sum(axis=1), generator


def described(values, labels):
    return describe_data("synthetic", SCHEMA, site_sums(Site("all", SCHEMA, Records(values, labels.astype(int)))))


@pytest.mark.parametrize("seed", range(10))
def test_a_cutoff_label_is_found_through_blanks_and_a_mistyped_label(seed):
    values, total, _ = answers(300, seed)
    labels = total >= 4
    values[::5, :4], labels[1] = np.nan, ~labels[1]
    assert described(values, labels).label_cutoff == "Q-CHAT-10 score ≥ 4"


def test_a_diagnosis_is_not_taken_for_a_cutoff_though_a_small_clinic_is_split_by_one():
    split = 0
    for seed in range(300):
        values, total, generator = answers(30, seed)
        labels = generator.random(30) < expit(1.5 * (total - 3.5))
        split += total[labels].min() > total[~labels].max()
        assert described(values, labels).label_cutoff is None
    assert split > 10


def test_a_rare_diagnosis_is_not_taken_for_a_high_cutoff():
    values, total, generator = answers(5000, 0)
    assert described(values, generator.random(5000) < expit(1.2 * (total - 11))).label_cutoff is None


@pytest.mark.parametrize("rows", [30, 300])
def test_chance_labels_raise_no_alarm(rows):
    for seed in range(100):
        values, _, generator = answers(rows, seed)
        data = described(values, generator.random(rows) < 0.3)
        assert not data.score_runs_backwards and not data.gives_label_away
