import os
import signal
from pathlib import Path

import pytest

from data.presets import FILES
from tests.support import simulate

# A shell's background job ignores Ctrl-C, and so would every command that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that lacks its data or browser")


@pytest.fixture(scope="session")
def needs(request):
    def require(present, reason):
        if not present:
            (pytest.fail if request.config.getoption("--no-skips") else pytest.skip)(reason)

    return require


@pytest.fixture(scope="session")
def datasets(needs):
    root = Path(os.environ.get("FEDSCREEN_DATA", "datasets")).resolve()
    present = all((root / file.name).is_file() for file in FILES.values())
    needs(present, "needs the public data sets: set FEDSCREEN_DATA to their folder")
    return root


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory):
    """The folder and metrics of one small study with every comparison."""
    out = tmp_path_factory.mktemp("demo")
    return out, simulate(out, "prevalence=0.02")
