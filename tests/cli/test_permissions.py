"""Files and folders that the user may not read or write. Root may, so root acts as nobody."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.cli.support import error_line, save_views, taken

NOBODY = 65534


@contextmanager
def as_plain_user():
    if os.geteuid():
        yield
        return
    for path in (Path(), *Path().rglob("*")):
        os.chown(path, NOBODY, NOBODY)
    os.setegid(NOBODY)
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)


@pytest.fixture
def views(run, monkeypatch):
    """A stream in a folder that any user can reach, which pytest's own is not."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.chdir(folder)
        names = save_views(6)
        run("init", "m.h5", names[0], "-k", 3)
        run("update", "m.h5", names[1])  # imports what that user may be unable to read
        with as_plain_user():
            yield names


@pytest.mark.parametrize("mode", [0o000, 0o400, 0o100])
@pytest.mark.parametrize("pattern", ["in/*/*.npz", "in/[a-c]/v?.npz", "in/*/v.npz"])
def test_a_closed_folder_under_a_pattern_is_named(run, views, pattern, mode):
    name = Path(pattern).name.replace("*", "v").replace("?", "1")
    for site, view in zip("abc", views[2:], strict=False):
        Path("in", site).mkdir(parents=True)
        shutil.copy(view, Path("in", site, name))
    Path("in/b").chmod(mode)
    reachable = mode == 0o100 and pattern.endswith("/v.npz")
    result = run("update", "m.h5", pattern, code=0 if reachable else 65)
    assert [Path(file).parent.name for file in taken()[2:]] == list("abc" if reachable else "ac")
    if not reachable:
        assert "in/b" in error_line(result)
        run("init", "new.h5", pattern, "-k", 3, code=65)


@pytest.mark.parametrize("pattern", ["in/*.npz", "in/deep/*.npz"])
def test_a_closed_inbox_is_named(run, views, pattern):
    Path("in/deep").mkdir(parents=True)
    Path("in").chmod(0)
    assert "permissions" in error_line(run("update", "m.h5", pattern, code=65))


def test_a_closed_view_does_not_block_the_rest(run, views):
    Path(views[2]).chmod(0)
    assert views[2] in error_line(run("update", "m.h5", "v*.npz", code=65))
    assert taken() == views[:2] + views[3:]


@pytest.mark.parametrize("name", ["m.h5", "m.h5.d", "m.results", "."])
def test_what_cannot_be_written_stops_the_commit(run, views, name):
    before, mode = Path("m.h5").read_bytes(), Path(name).stat().st_mode
    Path(name).chmod(mode & 0o555)
    error_line(run("update", "m.h5", views[2], code=74))
    assert Path("m.h5").read_bytes() == before
    run("labels", "m.h5")
    Path(name).chmod(mode)
    run("update", "m.h5", views[2])
    assert taken() == views[:3]
