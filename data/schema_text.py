"""Reads a schema's YAML into plain mappings: what it extends is merged in, and its runs are written out."""

from pathlib import Path
from typing import Any

import yaml

from data.numbering import expanded, names_in
from runs.errors import UserError

BUILT_IN = Path(__file__).parent / "schemas"
INSTRUMENTS = ("qchat10", "aq10_child", "aq10_adolescent", "aq10_adult")
REPLACED_WHOLE = ("answers", "answers_under", "categories")


class _TextLoader(yaml.BaseLoader):
    """Keeps yes, no and 01 as text, which YAML would turn into booleans and numbers."""

    def construct_scalar(self, node: Any) -> Any:
        return None if node.style is None and node.value in ("", "null", "~") else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.YAMLError(f"a key is repeated in the block at line {node.start_mark.line + 1}")
        return mapping


def read_yaml(path: Path) -> Any:
    """A YAML file's content, with every value as text."""
    try:
        return yaml.load(path.read_bytes(), _TextLoader)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error


def _overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in changes.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, dict) and isinstance(base.get(name), dict) and name not in REPLACED_WHOLE:
            merged[name] = _overlay(base[name], value)
        else:
            merged[name] = value
    return merged


def _members(run: str, shared: Any) -> dict[str, Any]:
    """The fields of a run. Each of its headers is a run too, and gives one header to each field."""
    names = names_in(run)
    if not isinstance(shared, dict) or not isinstance(shared.get("headers"), list):
        return dict.fromkeys(names, shared)
    headers = [names_in(str(header)) for header in shared["headers"]]
    if any(len(own) != len(names) for own in headers):
        raise UserError(f"Each header of {run} must be a run of {len(names)} names, as in Q1..Q{len(names)}.")
    return {name: shared | {"headers": [own[place] for own in headers]} for place, name in enumerate(names)}


def _without_runs(fields: dict[str, Any]) -> dict[str, Any]:
    """A field that is also named alone keeps its place in the run, and its own keys win."""
    runs = {run: _members(run, shared) for run, shared in fields.items() if names_in(run) != [run]}
    in_a_run = {name for members in runs.values() for name in members}
    written: dict[str, Any] = {}
    for run, shared in fields.items():
        for name, spec in runs.get(run, {} if run in in_a_run else {run: shared}).items():
            for own in (spec, fields.get(name, spec)):
                both = isinstance(own, dict) and isinstance(written.get(name), dict)
                written[name] = _overlay(written[name], own) if both else own
    return written


def _write_out_runs(content: dict[str, Any]) -> None:
    for part in ("items", "covariates"):
        if isinstance(content.get(part), dict):
            content[part] = _without_runs(content[part])
    lists = [(content, "reversed"), (content, "columns"), (content, "ignored"), (content.get("score"), "items")]
    for owner, name in lists:
        if isinstance(owner, dict) and isinstance(owner.get(name), list):
            owner[name] = expanded(map(str, owner[name]))


def read_schema_text(name: str, parents: tuple[Path, ...] = ()) -> dict[str, Any]:
    """The content of a built-in schema or a YAML file, not yet checked."""
    is_built_in = name in {file.stem for file in BUILT_IN.iterdir()}
    path = BUILT_IN / f"{name}.yaml" if is_built_in else (parents[-1].parent if parents else Path()) / name
    if not path.is_file():
        raise UserError(f"There is no schema {name}. Give a YAML file or one of {', '.join(INSTRUMENTS)}.")
    if path.resolve() in parents:
        raise UserError(f"The schema {path} extends itself.")
    content = read_yaml(path)
    if not isinstance(content, dict):
        raise UserError(f"The schema {path} must be a YAML mapping with label, items and covariates.")
    parent = content.pop("extends", None)
    _write_out_runs(content)
    merged = _overlay(read_schema_text(str(parent), (*parents, path.resolve())) if parent else {}, content)
    for part in ("items", "covariates"):
        if isinstance(merged.get(part), dict):
            merged[part] = {field: spec for field, spec in merged[part].items() if spec is not None}
    return merged
