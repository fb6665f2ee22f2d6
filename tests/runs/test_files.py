import numpy as np

from runs.files import append_csv, as_columns, write_csv
from tests.support import csv_rows


def test_a_cell_is_written_alike_whatever_else_its_column_holds(tmp_path):
    written = {"a": "a", "": "", "=1": "'=1", " +x": "' +x", "b;@c": "b;'@c", "d\t-e": "d\t'-e", "f-g;": "f-g;"}
    written |= {-1.5: "-1.5", 3: "3", None: "", float("nan"): ""}
    values, generator = list(written), np.random.default_rng(0)
    rows = [{str(n): values[generator.integers(len(values))] for n in range(200)} for _ in range(3)]
    write_csv(tmp_path / "whole.csv", as_columns(rows))
    for row in rows:
        append_csv(tmp_path / "by_row.csv", row)
    expected = [{name: written[value] for name, value in row.items()} for row in rows]
    assert csv_rows(tmp_path / "whole.csv") == csv_rows(tmp_path / "by_row.csv") == expected
