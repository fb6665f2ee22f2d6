from functools import partial

import pytest

from tests.deployment.consortium import Consortium


@pytest.fixture
def consortium(tmp_path, monkeypatch):
    """Makes a federation in this process."""
    return partial(Consortium, tmp_path, monkeypatch)


@pytest.fixture
def three(consortium):
    return consortium(accept_unmasked=True)
