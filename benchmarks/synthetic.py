"""Synthetic files for the benchmarks."""

import numpy as np
import pandas as pd
import yaml

from conf.reading import Data
from data.loading import load


def _dealt(generator, rows, shares):
    return generator.choice(len(shares), rows, p=np.divide(shares, sum(shares)))


def write_questionnaires(path, rows, seed=0, site_shares=None):
    """The demo cohort as a CSV file of 19 columns, with its own sites or dealt to some of these relative sizes."""
    dataset = load(Data(name="demo", root="", rows=rows, seed=seed))
    columns = {"id": [f"child-{number}" for number in dataset.ids]}
    for (name, spec), values in zip(dataset.schema.fields.items(), dataset.records.values.T, strict=True):
        whole = np.nan_to_num(values, nan=-1).astype(int)
        columns[name] = pd.Categorical.from_codes(whole, list(spec.categories) or range(whole.max() + 1))
    sites = dataset.sources if site_shares is None else _dealt(np.random.default_rng(seed), rows, site_shares)
    pd.DataFrame(columns | {"site": sites, "class": dataset.records.labels}).to_csv(path, index=False)
    return path


def write_items(folder, rows, inputs, site_shares=(1,)):
    """Yes/no items that reflect a hidden trait. Gives the settings that read them."""
    generator = np.random.default_rng(inputs)
    trait = generator.normal(size=(rows, 1))
    frame = pd.DataFrame((trait + 2 * generator.normal(size=(rows, inputs)) > 0).astype(int)).add_prefix("q")
    schema = {"label": {"headers": ["label"]}, "site": ["site"], "items": {q: {"range": [0, 1]} for q in frame}}
    sites = _dealt(generator, rows, site_shares)
    frame.assign(site=sites, label=(trait[:, 0] > 0.3).astype(int)).to_csv(folder / "items.csv", index=False)
    (folder / "items.yaml").write_text(yaml.safe_dump(schema, sort_keys=False))
    return ["data=file", f"data.path={folder / 'items.csv'}", f"data.schema={folder / 'items.yaml'}"]
