"""The README, the manual and configs/ say what the product does."""

import ast
import os
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

from mvstream.imsc.settings import Settings as StreamSettings
from mvstream.rmvc.settings import Settings as BatchSettings
from tests.planted import ROOT, blobs, groups

README = (ROOT / "README.md").read_text("utf-8")
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
LAYERS = {
    "numerics": set(),
    "factor": {"numerics"},
    "graph": {"numerics"},
    "imsc": {"numerics", "factor", "graph"},
    "rmvc": {"numerics", "factor", "graph"},
    "views": {"numerics", "h5py"},
    "explain": {"numerics", "imsc", "factor"},
    "store": {"numerics", "graph", "imsc", "explain", "h5py"},
    "stream": {"distributed", "numerics", "views", "imsc", "explain", "store"},
    "report": {"numerics", "imsc", "explain", "store", "rmvc", "matplotlib"},
    "api": {"numerics", "explain", "imsc", "rmvc", "views", "store", "stream", "sklearn"},
}


def blocks(text, language):
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def checkout(run):
    for name in ("sample_data", "configs"):
        Path(name).symlink_to(ROOT / name)


def test_the_readme_commands_print_what_it_shows(checkout):
    install, tests = (block.strip() for block in blocks(README, "sh"))
    assert tests in (ROOT / ".ci/run").read_text()
    session = [
        install.rpartition("&& ")[2],
        *re.split(r"(?m)^\$ ", "".join(blocks(README, "console")))[1:],
    ]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    for command, _, shown in (step.partition("\n") for step in session):
        done = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        printed = re.sub(r"[\d.]+", "#", done.stdout + done.stderr)
        assert all(re.sub(r"[\d.]+", "#", line) in printed for line in shown.splitlines()), printed


def test_the_python_example(checkout):
    names = {}
    exec(blocks((ROOT / "docs/python.md").read_text("utf-8"), "python")[0], names)
    assert names["model"].n_views_ == 4
    assert names["batch"].n_clusters_ == 10


@pytest.mark.parametrize("config", sorted(ROOT.glob("configs/*")), ids=lambda path: path.name)
def test_every_config_runs(run, config):
    truth = groups(3, 40)
    np.save("views.npy", [blobs(truth, seed) for seed in range(3)])
    np.save("truth.npy", truth)
    if config.name.startswith("rmvc"):
        labels = run("rmvc", "views.npy", "-k", 3, "--config", config).stdout
    else:
        run("init", "model.h5", "views.npy", "-k", 3, "--config", config)
        labels = run("labels", "model.h5").stdout
    assert '"ari": 1.0' in run("score", "-", "truth.npy", "--json", stdin=labels).stdout


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text("utf-8")
    for kind, text in zip((StreamSettings, BatchSettings), page.split("\n## ")[1:], strict=True):
        assert set(re.findall(r"(?m)^\| `(\w+)` \|", text)) == {spec.name for spec in fields(kind)}


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    assert page.parent == ROOT or f"(docs/{page.name})" in README
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("package", LAYERS)
def test_packages_import_only_what_the_architecture_allows(package):
    guarded = {
        *LAYERS,
        "cli",
        "click",
        "rich",
        "h5py",
        "matplotlib",
        "sklearn",
        "pandas",
        "distributed",
    }
    imported = set()
    for file in (ROOT / "mvstream" / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    roots = {name.removeprefix("mvstream.").partition(".")[0] for name in imported}
    assert roots & guarded <= LAYERS[package] | {package}
