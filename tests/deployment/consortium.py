"""The real coordinator and real sites, joined in one process by a stand-in for the SuperLink."""

import json
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from itertools import count

from client.deployment import joining
from conf.deployment import Create, DeployedRun, Join
from conf.reading import Data, Reading
from data.splitting import Split
from exchange.flower_internals import Connection
from runs.arrays import add_up
from runs.command import compose
from server.deployment import delivery, run, sites
from server.deployment.federation import DeployedFederation
from server.deployment.folder import create_folder
from server.study import FederatedStudy
from tests.support import csv_rows, questionnaire, saved

SPLIT = Split("holdout", 0, 3, (0.2, 0.8))
QUICK = ["search=none", "federation.rounds=1", "model.hidden=4", "model.filters=4", "refine_output=false"]


@cache
def run_settings(*overrides):
    return compose("deploy_run", DeployedRun, [*QUICK, *overrides])


@cache
def _default_join():
    return compose("join", Join, ["invitation=x", "name=x", "data.path=x", "approve=all"])


class Consortium:
    """`spoil` may change a site's reply, or lose it by giving None. `meanwhile` runs while the coordinator waits."""

    def __init__(self, root, monkeypatch, rows=(50, 80, 120), **joined):
        self.root, self.sites, self.connections, self._waiting, self._ids = root, {}, {}, {}, count()
        self.folder = create_folder(Create(str(root / "federation"), "localhost:1", None, Reading(schema="qchat10")))
        self.spoil, self.meanwhile = lambda site, message, reply: reply, lambda: None
        monkeypatch.setattr(sites, "ROLL_CALL_SECONDS", 0)
        monkeypatch.setattr(sites, "pause", lambda *_: None)
        monkeypatch.setattr("os.fsync", lambda file: None)
        monkeypatch.setattr(joining, "show_data_check", lambda dataset: None)
        # The figures take a second.
        monkeypatch.setattr("reporting.paper.write_report", lambda _, folder, **__: (folder / "report.html").touch())
        for module in (run, delivery):
            monkeypatch.setattr(module, "flower_run", lambda folder: nullcontext(self))
        for number, size in enumerate(rows):
            self.add("abcdefgh"[number] if len(rows) <= 8 else f"site {number}", questionnaire(size, number), **joined)

    def add(self, name, table, **joined):
        self.write(name, table)
        self.start(name, **joined)
        with self.folder.changing_roster() as roster:
            roster.enrol(self.sites[name].request)

    def write(self, name, table):
        saved(table, self.root / f"{name}.csv")

    def start(self, name, **changes):
        """Starts the site's program, or starts it again."""
        data = Data(name="file", root="", path=(str(self.root / f"{name}.csv"),))
        own = {"invitation": str(self.folder.invitation_file), "name": name, "folder": str(self.root / name)}
        settings = self.sites[name].settings if name in self.sites else replace(_default_join(), data=data, **own)
        with joining.open_site(replace(settings, **changes)) as site:
            self.sites[name] = site
        self.connections[name] = Connection(list(self.sites).index(name), str(next(self._ids)))

    def online(self):
        return {self.sites[name].request.key: connection for name, connection in self.connections.items()}

    def send(self, payloads, seconds):
        sent = {str(next(self._ids)): (list(self.sites)[node], payload) for node, payload in payloads.items()}
        self._waiting = dict(sent)
        return list(sent)

    def replies(self, ids):
        replies = {}
        for asked, (site, message) in list(self._waiting.items()):
            if (reply := self.sites[site](message)) is not None:
                del self._waiting[asked]
                replies[asked] = self.spoil(site, message, reply)
        self.meanwhile()
        return {asked: reply for asked, reply in replies.items() if reply is not None}

    def remote(self, patience=300):
        return sites.RemoteSites(self, self.folder, list(self.folder.roster().sites.values()), patience)

    def proposal(self, *overrides):
        return run.propose(replace(run_settings(*overrides), out="study"), list(self.folder.roster().sites.values()))

    def federation(self, *overrides, patience=300):
        return DeployedFederation(self.remote(patience), self.proposal(*overrides))

    def study(self, *overrides):
        return FederatedStudy(self.federation(*overrides), run_settings(*overrides), self.folder.invitation.schema)

    def run(self, out, *overrides):
        """Runs a whole study, and gives its metrics.json."""
        run.run_study(replace(run_settings(*overrides), out=str(self.root / out), folder=str(self.folder.path)))
        return json.loads((self.root / out / "metrics.json").read_text())

    def plain_sum(self, task, arrays):
        return add_up(task.answer([own._session.site], arrays) for own in self.sites.values())

    def sent(self, name, kind):
        return [line for line in csv_rows(self.root / name / "sent.csv") if line["kind"] == kind]

    def results(self, name, title):
        (own,) = (self.root / name / "results").glob(f"{title}-*")
        return own
