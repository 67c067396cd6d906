import json
from pathlib import Path

import pytest

from tests.cli.support import error_line, listing, save_views


@pytest.fixture
def init(run):
    def configured(text, *flags, code=0):
        Path("c.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return run("init", "m.h5", *save_views(1), "--config", "c.toml", *flags, code=code)

    return configured


def test_options_and_settings_are_read_and_flags_win(run, init):
    text = "\ufeffk = 4\r\nseed = 7\r\nhalf-life = 9\r\nrank = 8\r\nout = 'o'\r\nquiet = true\r\n"
    assert init(text + "drop_columns = ['a', 2]", "--seed", 1).output == ""
    settings = json.loads(run("status", "m.h5", "--json").stdout)["settings"]
    assert [settings[key] for key in ("clusters", "seed", "half_life", "rank")] == [4, 1, 9, 8]
    assert "history.jsonl" in listing("o")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("clustres = 3", "did you mean 'clusters'"),
        ("[mvstream]\nclusters = 3", "no sections"),
        ("clusters = 2.5", "2.5"),
        ("clusters = [3]", "single value"),
        ("k = 3\nclusters = 4", "twice"),
        ("half_life = nan", "finite"),
        ("half_life = 0", "half_life"),
        ("seed = -1", "seed"),
        ("rank = true", "rank"),
        ("kernel = 'rbf'", "'fourier'"),
        ("kernel = fourier", "line 1"),
        ("seed = 1".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_file_is_a_usage_error(init, text, cause):
    line = error_line(init(text, "-k", 3, code=2))
    assert "c.toml" in line
    assert cause in line


def test_update_accepts_the_same_settings_and_no_others(run, init):
    init("clusters = 3\nseed = 2\nrank = 8")
    run("update", "m.h5", "v1.npz", "--config", "c.toml")
    Path("c.toml").write_text("seed = 3")
    assert "only `init`" in error_line(
        run("update", "m.h5", "v1.npz", "--config", "c.toml", code=2)
    )
    run("update", "m.h5", "v1.npz", "--config", "no.toml", code=66)
