"""Each period of a log counts once, however often the log is offered."""

from pathlib import Path

import numpy as np
import pytest

from mvstream.stream import arrivals
from mvstream.view import View
from tests.cli.support import history, lines, listing, matrix


def day(number, rows=slice(None), seed=None, site=0):
    """One day's reading. Site 1 has other ids than site 0."""
    values, ids = matrix(number if seed is None else seed), np.arange(60) + 60 * site
    date = f"2026-03-{number:02d}"
    return View(f"log@{date}", values[rows], ids[rows], time=date, period=f"{date}/1d")


@pytest.fixture
def offer(run, monkeypatch):
    """Run a command on a log that holds these periods, and return the status of each line."""

    def command(name, *periods, flags=()):
        Path("log.csv").write_bytes(b"".join(view.matrix.tobytes() for view in periods))
        monkeypatch.setattr(arrivals, "read_views", lambda *_: iter(periods))
        options = ["-k", 3] if name == "init" else []
        printed = run(name, "m.h5", "log.csv", "--json", *options, *flags).stdout
        return [line["status"] for line in lines(printed)]

    return command


def saved():
    return [(line["measured"][-2:], line["rows"]) for line in history() if line["hash"]]


@pytest.mark.parametrize("flags", [[], ["--final-only"]])
@pytest.mark.parametrize("closed", [0, 1, 3])
def test_an_open_period_is_replaced_until_it_is_whole(run, offer, closed, flags):
    days, last = [day(number + 1) for number in range(closed)], closed + 1
    offer("init", *days, day(last, slice(30)), flags=flags)
    assert offer("update", *days, day(last, slice(45))) == ["duplicate"] * closed + ["taken"]
    offer("update", *days, day(last), day(last + 1, slice(20)))
    offer("update", *days, day(last), day(last + 1))
    assert saved() == [(f"{number + 1:02d}", 60) for number in range(closed + 2)]
    grown = run("labels", "m.h5").stdout
    assert Path(f"m.results/labels-{last + 1:06d}.csv").read_text() == grown
    run("rollback", "m.h5")
    assert len(saved()) == last
    run("rollback", "m.h5", code=66)
    offer("init", *days, day(last), flags=["--force", *flags])
    offer("update", day(last + 1))
    assert run("labels", "m.h5").stdout == grown


def test_replacing_keeps_the_other_labels_files(offer):
    offer("init", day(1), day(2), day(3, slice(30)))
    offer("update", day(3))
    assert listing("m.results") == ["history.jsonl", "labels-000002.csv", "labels-000003.csv"]


def test_a_correction_counts_only_if_its_period_was_saved_last(run, offer):
    offer("init", day(1), day(2))
    assert offer("update", day(1, seed=21), day(2, seed=22)) == ["late", "taken"]
    assert offer("update", day(2)) == ["superseded"]
    run("update", "m.h5", "-k", 2)
    assert offer("update", day(2, seed=23)) == ["late"]
    assert saved() == [("01", 60), ("02", 60)]


def test_a_damaged_earlier_state_does_not_block_later_periods(offer):
    offer("init", day(1))
    offer("update", day(2, slice(40)))
    next(Path("m.h5.d").glob("state-*")).write_bytes(b"spoilt")
    assert offer("update", day(2), day(3)) == ["late", "taken"]


def test_a_replacement_keeps_a_change_of_settings(offer):
    offer("init", day(1))
    offer("update", day(2, slice(40)), flags=["-k", 4])
    offer("update", day(2))
    assert len(history()[-1]["sizes"]) == 4


def test_a_replaced_period_that_is_rolled_back_stays_out_in_every_reading(run, offer):
    offer("init", day(1))
    offer("update", day(2, slice(40)), day(2))
    run("rollback", "m.h5")
    assert offer("update", day(2, slice(40)), day(2)) == ["superseded", "rolled_back"]


def test_another_sites_log_is_a_new_view(offer):
    both = View("all", np.vstack([matrix(8), matrix(9)]), np.arange(120), time="2026-02-28")
    offer("init", both, day(1))
    assert offer("update", day(1, slice(40), 31, site=1)) == ["taken"]
    assert offer("update", day(1, seed=31, site=1), day(1, seed=32)) == ["taken", "late"]
    assert saved() == [("28", 120), ("01", 60), ("01", 60)]


@pytest.mark.parametrize("left", [slice(40, None), slice(1, 3)])
def test_what_a_rotating_log_has_left_of_a_period_is_not_a_view(offer, left):
    offer("init", day(1))
    assert offer("update", day(1, left)) == ["late"]


def test_a_dry_run_replaces_as_a_real_one_would(offer):
    offer("init", day(1), day(2, slice(30)))
    readings = day(2, slice(45)), day(2), day(3)
    assert offer("update", *readings, flags=["--dry-run"]) == ["dry_run"] * 3
    assert saved() == [("01", 60), ("02", 30)]
