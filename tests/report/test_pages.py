import re
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from mvstream.numerics.layout import neighbour_map
from mvstream.numerics.neighbours import nearest_others
from tests.explain.fleet import Fleet
from tests.planted import blobs, groups

TRUTH = groups(3, 15)
IDS = ["<b>", "</td><script>alert(1)</script>", "$a^$ & é", *map(str, range(42))]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.texts = set(), [], []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for key, value in attrs if key in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def files(run):
    names = ["a.npz", "b.npz", "<i>noise.npz"]
    views = [blobs(TRUTH, 0), blobs(TRUTH, 1), np.random.default_rng(0).standard_normal((45, 3))]
    for name, view in zip(names, views, strict=True):
        np.savez(name, X=view, ids=IDS)
    return names


def check(page, images):
    assert set(IDS) <= set(page.texts)
    assert any("<i>noise.npz" in text for text in page.texts)
    assert not page.tags & {"script", "i", "link"}
    assert len(page.sources) == images
    assert all(source.startswith("data:image/png") for source in page.sources)


@pytest.mark.parametrize("option", [[], ["--final-only"]])
def test_the_stream_report_names_the_doubtful_view_and_keeps_text(run, files, option):
    run("init", "model.h5", *files, "-k", 3, *option)
    run("update", "model.h5", "-k", 4)
    Path("model.h5").chmod(0o600)
    run("report", "model.h5", "-o", "report.html")
    page = Page("report.html")
    check(page, images=4)
    assert any("shuffled" in text for text in page.texts)
    assert not re.search("https?:", Path("report.html").read_text("utf-8"))
    assert Path("report.html").stat().st_mode & 0o777 == 0o600


def test_the_stream_report_answers_the_operators_questions_in_order(run):
    fleet = Fleet()

    def day(frame):
        return fleet.file(frame.rename(columns={"flow": "<i>flow"}, index={"P000": "<b>"}))

    run("init", "model.h5", *(day(fleet.day()) for _ in range(8)), "-k", 3)
    fleet.kinds[0] = 1
    days = [fleet.day() for _ in range(5)]
    days[3]["flow"], days[4].iloc[5, 3] = 0, 99.5
    run("update", "model.h5", *map(day, days))
    run("report", "model.h5", "-o", "report.html")
    page = Page("report.html")
    text = "|".join(page.texts)
    expected = (
        r"\|Alerts\|.*stuck: <i>flow at 0.*\|What each cluster is\|.*\|<i>flow\|5[45].*"
        r"\|Flows between clusters\|.*\|Who moved\|.*: 1 moved.*\|<b>\|.*"
        r"\|Outliers in the last view\|.*\|P005\|\d\|[\d.]+\|<i>flow\|99.5\|.*\|Map\|.*\|Time\|"
    )
    assert re.search(expected, text, re.DOTALL)
    assert "i" not in page.tags
    assert page.texts[page.texts.index("alerts") - 1] == "1"


def test_a_stream_of_one_tiny_view(run):
    np.save("a.npy", [1.0, 2.0])
    run("init", "model.h5", "a.npy", "-k", 2)
    run("report", "model.h5", "-o", "report.html")
    assert len(Page("report.html").sources) == 4


def test_the_rmvc_report(run, files):
    run("rmvc", *files, "--report", "report.html")
    check(Page("report.html"), images=3)


@pytest.mark.parametrize("target", ["model.h5", "a.npz"])
def test_a_report_replaces_no_data(run, files, target):
    run("init", "model.h5", *files, "-k", 3)
    before = Path(target).read_bytes()
    run("report", "model.h5", "-o", target, code=2)
    run("rmvc", *files, "--report", target, code=2)
    assert Path(target).read_bytes() == before


def test_without_matplotlib_the_install_command_is_given(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "pip install matplotlib" in run("report", "m.h5", "-o", "r.html", code=2).stderr


def test_the_map_keeps_groups_together():
    truth, rng = groups(12, 40), np.random.default_rng(0)
    points = neighbour_map(blobs(truth, 0, columns=30, gap=2).astype(np.float32), rng)
    near, _ = nearest_others(points, 3, rng)
    assert (truth[near] == truth[:, None]).mean() > 0.95
