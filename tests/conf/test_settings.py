import pytest

from conf.settings import Simulate
from runs.command import compose
from runs.errors import UserError
from tests.support import command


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
        ("federation.column=ward", "partition=column"),
        ("seed=1,2", "Add -m"),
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


def test_the_default_study():
    s = compose("simulate", Simulate, [])
    assert (s.data.name, s.engine.name, s.search.name, s.evaluation.name) == ("demo", "ray", "dragonfly", "holdout")
    assert (s.federation.clients, s.federation.rounds, s.federation.local_epochs) == (5, 20, 2)
    assert (s.search.population, s.search.iterations, s.fitness.alpha, s.fitness.beta) == (10, 10, 1, 0.5)
