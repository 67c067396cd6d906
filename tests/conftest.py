import pytest
from click.testing import CliRunner

from mvstream.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run `mvstream ARGS...` in this process, in an empty folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)

    def invoke(*args, code=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, args)), stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke
