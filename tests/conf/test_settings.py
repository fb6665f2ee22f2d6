import json
import os

import pytest

from conf.settings import Simulate
from runs.arguments import as_override
from runs.command import compose
from runs.errors import UserError
from tests.support import command, questionnaire, saved


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("federation.round=3", "no setting federation.round"),
        ("+federation.round=3", "federation.round: there is no such key"),
        ("data=todler", "The choices are adolescent, adult, child"),
        ("data.path=x.csv", "need data=file"),
        ("federation.rounds=0", "federation.rounds: .* 1, not 0"),
        ("federation.partition=random", "'iid', 'dirichlet', 'source' or 'column'"),
        ("model.dropout=[0,1]", "model.dropout: .*less than 1"),
        ("model.learning_rate=nan", "finite"),
        ("model.hidden=[]", "model.hidden"),
        ("model.hidden=[1,", "Cannot read model.hidden"),
        ("search=none model.hidden=[8,16]", "one value for model.hidden"),
        ("evaluation=external", "evaluation.data"),
        ("federation.column=ward federation.partition=iid", "partition=column"),
        ("seed=1,2", "Add -m"),
        ("threshold.risk=0.1 threshold.sensitivity=0.9", "not both"),
        ("device=tpu", "device"),
    ],
)
def test_a_wrong_setting_is_named(arguments, message):
    with pytest.raises(UserError, match=message):
        compose("simulate", Simulate, arguments.split())


@pytest.mark.parametrize(
    ("module", "argument"),
    [
        ("server.simulate", "fitness.alpha=-1"),
        ("elm.run", "elm.readout=x"),
        ("client.predict", "model=x"),
        ("server.flower", "x=1"),
    ],
)
def test_a_command_fails_with_one_line_and_writes_nothing(tmp_path, module, argument):
    done = command(module, argument, check=False, cwd=tmp_path)
    assert done.returncode == 1 and done.stderr.startswith("error: ") and done.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name", ["Łódź (2026).csv", "it's 5% & more.csv", "clinic(1)", "a=b [old].csv", "~tilde.csv", r"C:\Mój\a.csv"]
)
def test_a_path_is_taken_as_it_was_typed(name):
    arguments = ["data=file", f"data.path={name}", "data.schema=qchat10", "model.hidden=[8,16]", "seed=3"]
    settings = compose("simulate", Simulate, list(map(as_override, arguments)))
    assert (settings.data.path, settings.model.hidden, settings.seed) == ((name,), (8, 16), 3)


def test_a_command_finds_the_home_folder(tmp_path):
    saved(questionnaire(), tmp_path / "Łódź (1).csv")
    saved(questionnaire(seed=1), tmp_path / "b.csv")
    at_home = {"env": os.environ | {"HOME": str(tmp_path)}, "cwd": tmp_path}
    for rows, path in ((60, "~/Łódź (1).csv"), (120, '["~/Łódź (1).csv",~/b.csv]')):
        command("data.check", "data=file", f"data.path={path}", "data.schema=qchat10", f'out="~/{rows}"', **at_home)
        assert json.loads((tmp_path / str(rows) / "metrics.json").read_text())["data"]["rows"] == rows


def test_the_default_study():
    s = compose("simulate", Simulate, [])
    assert (s.data.name, s.engine.name, s.search.name, s.evaluation.name) == ("demo", "ray", "dragonfly", "holdout")
    assert (s.federation.clients, s.federation.rounds, s.federation.local_epochs) == (None, 20, 2)
    assert (s.search.population, s.search.iterations, s.fitness.alpha, s.fitness.beta) == (10, 10, 1, 0.5)


def test_a_default_in_the_types_is_that_of_the_yaml_files():
    """A run folder from before a setting was added resumes only if the two agree."""
    s = compose("simulate", Simulate, [])
    for own in (s.training, s.threshold, s.allow):
        assert own == type(own)()
