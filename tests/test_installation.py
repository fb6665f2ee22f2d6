from importlib.metadata import distributions, metadata

import pytest
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tests.support import ROOT


@pytest.mark.parametrize("python", ["3.11.7", "3.12.0", "3.13.0"])
def test_every_pinned_package_admits_each_python_that_we_promise(python):
    pinned = {canonicalize_name(line.split("==")[0]) for line in (ROOT / "constraints.txt").read_text().splitlines()}
    packages = [found.metadata for found in distributions() if canonicalize_name(found.name) in pinned]
    assert len(packages) > 100 and python in SpecifierSet(metadata("fedscreen")["Requires-Python"])
    assert [own["Name"] for own in packages if python not in SpecifierSet(own.get("Requires-Python", ""))] == []
