import pytest
from click.testing import CliRunner

from mvstream.cli.main import main
from mvstream.numerics.blocks import threads
from tests.cli.support import save_views


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """As in the product. BLAS pools that fight over the cores make tests many times slower."""
    with threads(1):
        yield


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run `mvstream ARGS...` in this process, in an empty folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)

    def invoke(*args, code=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, args)), stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke


@pytest.fixture
def stream(run):
    """The names of eight small views, the first two of which are in the checkpoint m.h5."""
    names = save_views(8)
    run("init", "m.h5", *names[:2], "-k", 3)
    return names
