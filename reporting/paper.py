"""Saves a report, with its tables, figures and methods as files for a journal."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from evaluation.metrics import Metrics
from reporting.document import Figure, Section, Table, Text
from reporting.pages import report_page
from reporting.sections import run_sections
from runs.files import write, write_csv

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel misreads a minus sign


def _write_table(table: Table, path: Path) -> None:
    first, *others = table.headers
    columns = {
        name: [row[index] for row in table.rows] for index, name in enumerate([BYTE_ORDER_MARK + first, *others])
    }
    write_csv(path, columns)


def _files(sections: list[Section]) -> Iterator[tuple[str, Callable[[Path], None]]]:
    captions = []
    for section in sections:
        if section.name == "methods":
            paragraphs = [block.text for block in section.blocks if isinstance(block, Text)]
            yield "methods.txt", partial(write, content="\n\n".join(paragraphs) + "\n")
        for block in section.blocks:
            if isinstance(block, Table):
                yield (name := f"tables/{block.name}.csv"), partial(_write_table, block)
                captions.append(f"{name}\n{block.title}. {block.note}".strip())
            elif isinstance(block, Figure):
                yield (name := f"figures/{block.name}.svg"), partial(write, content=block.svg)
                captions.append(f"{name}\n{block.title}. {block.caption}")
    yield "captions.txt", partial(write, content="\n\n".join(captions) + "\n")


def write_report(metrics: Metrics, folder: Path, keep_existing: bool = False) -> None:
    """Writes the files and then report.html. With `keep_existing`, a file that an author may have edited stays."""
    sections = run_sections(metrics)
    for name, save in _files(sections):
        if not (keep_existing and (folder / name).exists()):
            save(folder / name)
    write(folder / "report.html", report_page(metrics, sections))
