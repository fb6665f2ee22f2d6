"""The toddler data as the GSO-ELM paper's Table 4 varies it. Whatever is made up is marked synthetic."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import yaml

from conf.reading import Data
from data.demo import synthetic_cohort
from data.loading import load
from data.records import Records
from runs.files import write, write_csv
from runs.seeds import stream

CUTOFF = 4  # the toddler file's


@dataclass(frozen=True)
class Variant:
    rows: int | None = None
    features: int | None = None
    noise: float = 0.0


def write_variant(variant: Variant, root: str, seed: int, folder: Path) -> tuple[Path, Path]:
    """The table and its schema."""
    toddler = load(Data(name="toddler", root=root))
    schema, records, generator = toddler.schema, toddler.records, stream(seed, variant)
    made_up = variant.noise > 0
    if variant.rows and variant.rows > len(records):
        values = synthetic_cohort(schema, variant.rows, 1, seed, blank_share=0)[0].values
        records, made_up = Records(values, (values[:, : len(schema.items)].sum(axis=1) >= CUTOFF).astype(int)), True
    elif variant.rows:
        records = records[np.sort(generator.permutation(len(records))[: variant.rows])]
    # Noise swaps a share of the cells for the same column's cell in a random row. Labels stay.
    noisy = generator.random(records.values.shape) < variant.noise
    records = replace(records, values=np.where(noisy, generator.permuted(records.values, axis=0), records.values))

    count = variant.features or len(schema.fields)
    columns = {
        name: np.array(list(spec.categories))[column.astype(int)] if spec.categories else column
        for (name, spec), column in list(zip(schema.fields.items(), records.values.T, strict=True))[:count]
    }
    padding = {f"synthetic_{n}": generator.integers(2, size=len(records)) for n in range(count - len(columns))}
    described = {
        "extends": "qchat10",
        "synthetic": made_up or bool(padding),
        "score": {"cutoff": CUTOFF},
        "covariates": {n: None for n in schema.covariates if n not in columns}
        | {n: {"range": [0, 1]} for n in padding},
    }
    write_csv(
        folder / "records.csv", {n: c.tolist() for n, c in (columns | padding | {"label": records.labels}).items()}
    )
    write(folder / "schema.yaml", yaml.safe_dump(described, sort_keys=False))
    return folder / "records.csv", folder / "schema.yaml"
