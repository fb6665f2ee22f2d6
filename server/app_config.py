"""The pyproject.toml of a Flower bundle. It is the bundle's only file, since fedscreen is installed."""

import json

TEMPLATE = """\
[project]
name = "fedscreen"
version = "0.1.0"
description = "A federated screening study"

[tool.flwr.app]
publisher = "fedscreen"

[tool.flwr.app.components]
serverapp = "server.app:app"
clientapp = "client.app:app"

[tool.flwr.app.config]
settings = {settings}
sites = {sites}
"""


def app_config(settings: str, sites: int) -> str:
    return TEMPLATE.format(settings=json.dumps(settings, ensure_ascii=False), sites=sites)
