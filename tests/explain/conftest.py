import pytest

from tests.explain.fleet import Fleet


@pytest.fixture
def fleet(run):
    """A fleet whose first five days are in the checkpoint m.h5."""
    pumps = Fleet()
    assert run("init", "m.h5", *pumps.files(5), "-k", 3, "--fail-on", "any").stderr == ""
    return pumps
