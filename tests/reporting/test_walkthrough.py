"""The commands of docs/walkthrough.md, as they are written there. Only the searches are made small."""

import re
import runpy
import shlex
import shutil
import sys
from functools import partial
from socketserver import BaseServer

import server
from tests.support import ROOT, SMALL_ELM

PAGE = (ROOT / "docs" / "walkthrough.md").read_text(encoding="utf-8")
QUICK = ["engine=local", "search.population=1", "search.iterations=1", "federation.rounds=1", *SMALL_ELM]
QUICK += ["compare.pooled=false"]


def test_the_walkthrough_runs_and_makes_the_files_that_it_names(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path / "docs" / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(BaseServer, "serve_forever", lambda self: None)
    monkeypatch.setattr("runs.errors.stop_on_sigterm", lambda: None)
    for command in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL):
        _, _, module, *arguments = shlex.split(command.replace("\\\n", " "))
        more = {"server.simulate": QUICK, "client.form": ["port=0"]}.get(module, [])
        monkeypatch.setattr(sys, "argv", [module, *arguments, *more])
        runpy.run_module(module, run_name="__main__")
    assert "Open http://127.0.0.1:" in capsys.readouterr().out
    named = re.findall(r"`([\w/]+\.(?:csv|svg|txt))`", PAGE)
    assert len(named) > 10 and not [name for name in named if not (tmp_path / "outputs" / "study" / name).is_file()]
    assert all((tmp_path / name).exists() for name in re.findall(r"`(outputs/[\w/.]+)`", PAGE))

    monkeypatch.setattr(server, "run_study", partial(server.run_study, **dict(text.split("=") for text in QUICK)))
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    assert "probability" in capsys.readouterr().out
