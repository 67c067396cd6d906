import errno
import fcntl
import os
from pathlib import Path

import pytest

from mvstream.errors import WriteError
from mvstream.store.atomic import replacing
from tests.cli.support import listing


def test_an_error_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "f"
    path.write_text("old")
    with pytest.raises(KeyError), replacing(path) as file:
        file.write(b"half")
        raise KeyError
    assert (path.read_text(), listing(tmp_path)) == ("old", ["f"])


def test_symlink_and_mode_are_kept(tmp_path):
    path, link = tmp_path / "f", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to("f")
    with replacing(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_pipe_is_written_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with replacing(tmp_path / "pipe") as file:
        file.write(b"new")
    assert os.read(reader, 9) == b"new"
    os.close(reader)


def test_a_redirected_stream_keeps_what_it_held(tmp_path):
    (tmp_path / "log").write_text("old ")
    with (tmp_path / "log").open("ab") as log, replacing(Path(f"/dev/fd/{log.fileno()}")) as file:
        file.write(b"new")
    assert (tmp_path / "log").read_text() == "old new"


@pytest.mark.parametrize("supported", [True, False])
def test_the_drive_is_flushed_where_the_system_can(tmp_path, monkeypatch, supported):
    calls = []

    def control(_descriptor, command):
        if not supported:
            raise OSError(errno.ENOTSUP, "not here")
        calls.append(command)

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("fsync"))
    with replacing(tmp_path / "f") as file:
        file.write(b"new")
    assert calls == [51 if supported else "fsync"] * 2  # the file, then its folder


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(WriteError, match=r"nowhere/f.*folder"), replacing(tmp_path / "nowhere/f"):
        pass
