"""Training and test matrices for the ELM benchmarks, encoded as the product does it."""

import numpy as np

from conf.settings import ElmRun
from data.cohort import build_cohort
from data.encoding import encode, fit_preprocessor
from data.splitting import TEST
from data.statistics import field_sums
from runs.command import compose


def matrices(*overrides):
    """Training inputs and labels, test inputs and labels, and each column's group."""
    cohort = build_cohort(compose("elm", ElmRun, overrides))
    records, schema = cohort.dataset.records, cohort.dataset.schema
    is_test = cohort.roles(cohort.plan.final) == TEST
    training, test = records[~is_test], records[is_test]
    columns = fit_preprocessor(schema, field_sums(schema, training.values), "all", "minmax").columns
    groups = np.unique([column.field for column in columns], return_inverse=True)[1]
    return (
        encode(columns, training.values),
        training.labels,
        encode(columns, test.values),
        test.labels,
        groups,
    )
