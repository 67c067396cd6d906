"""The pages on commands and cron say what the commands do."""

import os
import re
import subprocess
from pathlib import Path
from shlex import join

import click
import numpy as np
import pytest

from mvstream.cli.main import COMMANDS, EXIT_CODES, main
from tests.cli.support import MVSTREAM, ROOT, history, lines, matrix, save_views

PAGE = (ROOT / "docs/commands.md").read_text(encoding="utf-8")


def block(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.search(f"```{language}\n(.*?)```", text, re.DOTALL)[1]


@pytest.fixture
def shell(run, tmp_path):
    """Run a line as cron does, with the checkpoint in $HOME/stream."""
    Path("stream/incoming").mkdir(parents=True)
    run("init", "stream/model.h5", *save_views(1), "-k", 3)
    Path("mvstream").write_text(f'#!/bin/sh\nexec {join(MVSTREAM)} "$@"\n')
    Path("mvstream").chmod(0o755)
    environment = os.environ | {"HOME": str(tmp_path), "PATH": f"{tmp_path}:{os.defpath}"}

    def execute(line):
        done = subprocess.run(line, shell=True, env=environment, cwd="stream", capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout

    return execute


def test_the_crontab_line(shell):
    line = block("cron.md", "crontab").split(maxsplit=5)[5]
    assert shell(line) == b""
    save_views(3, "stream/incoming")
    assert shell(line) == shell(line) == b""
    assert len(history("stream/model.results")) == 3


def test_the_pipeline(shell):
    for seed in (2, 3):
        np.save(f"stream/incoming/{seed}.npy", matrix(seed))
    shell(block("cron.md", "sh"))
    assert lines(Path("stream/update.log").read_text()) == history("stream/model.results")[1:]
    assert len(history("stream/model.results")) == 3


def test_the_config_example(run):
    Path("c.toml").write_text(block("commands.md", "toml"))
    rows = [f"s{row},{row},x,{a},{b}" for row, (a, b, *_) in enumerate(matrix(1))]
    Path("t.csv").write_text("\n".join(["sensor,time,notes,a,b", *rows]))
    run("init", "m.h5", "t.csv", "--config", "c.toml")
    assert (history()[0]["columns"], history()[0]["clusters"]) == (2, 4)


def test_commands_options_keys_and_codes_are_listed(stream):
    options = [
        flag
        for name in COMMANDS
        for option in main.get_command(None, name).params
        if isinstance(option, click.Option)
        for flag in option.opts
    ]
    for word in (*COMMANDS, *options, *history()[-1]):
        assert re.search(f"`{word}[` ]", PAGE), word
    for code in EXIT_CODES.values():
        assert f"\n| {code} |" in PAGE


@pytest.mark.parametrize(
    ("words", "offer"), [("up", "plain,update"), ("update m.h5 --dry", "plain,--dry-run")]
)
def test_shell_completion(run, monkeypatch, words, offer):
    variable = re.search(r"(\w+)=bash_source", PAGE)[1]
    monkeypatch.setenv(variable, "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"mvstream {words}")
    monkeypatch.setenv("COMP_CWORD", str(len(words.split())))
    assert run().stdout.split() == [offer]
