"""Tables with several rows for each id. pandas gives the right answers."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mvstream.errors import BadInputError, SettingsError
from mvstream.views.options import AGGREGATES, ReadOptions
from tests.views.support import content_hash, read, refused

HOURS = pd.date_range("2026-03-01", periods=12, freq="6h")
LOG = (
    pd.DataFrame(
        np.random.default_rng(0).normal(size=(120, 2)).round(2),
        pd.MultiIndex.from_product([HOURS, [f"P{n}" for n in range(10)]], names=["time", "pump"]),
        ["flow", "heat"],
    )
    .mask(np.random.default_rng(1).random((120, 2)) < 0.3)
    .reset_index()
)
LONG = LOG.melt(["time", "pump"], var_name="sensor")
DAILY = {"time_column": "time", "every": "1d"}


def frames(table, **options):
    table.to_csv("log.csv", index=False)
    return {
        view.name.removeprefix("log.csv").lstrip(":"): pd.DataFrame(
            values, view.ids.astype(str), view.columns
        ).sort_index()
        for view, values in read("log.csv", **options)
    }


@pytest.mark.parametrize("how", sorted(set(AGGREGATES) - {"count"}))
def test_each_day_is_a_view(how):
    found = frames(LOG.sample(frac=1, random_state=0), **DAILY, aggregate=how)
    assert list(found) == ["2026-03-01", "2026-03-02", "2026-03-03"]
    for day, rows in LOG.groupby(LOG.time.dt.date):
        groups = rows.groupby("pump")[["flow", "heat"]]
        expected = groups.sum(min_count=1) if how == "sum" else groups.agg(how)
        np.testing.assert_allclose(found[str(day)], expected, atol=1e-12)


def test_several_aggregates_and_categories():
    log = LOG.assign(mode=np.where(LOG.index < 30, "idle", "busy"))
    [found] = frames(log, aggregate="mean,max,count").values()
    assert list(found) == [
        "flow_mean",
        "heat_mean",
        "flow_max",
        "heat_max",
        "mode=busy",
        "mode=idle",
        "count",
    ]
    assert found.loc["P3"].tolist()[-3:] == [0.75, 0.25, 12]
    np.testing.assert_array_equal(found.heat_max, LOG.groupby("pump").heat.max())


def test_a_pivot_gives_the_wide_table():
    wide, long = frames(LOG, **DAILY), frames(LONG.dropna(), **DAILY, pivot="sensor=value")
    for day, frame in wide.items():
        pd.testing.assert_frame_equal(long[day], frame.dropna(how="all"))


def test_what_was_never_bought_counts_as_zero():
    sales = pd.DataFrame(
        {"customer_id": [1, 1, 2], "item": ["tea", "tea", "jam"], "paid": [2, 3, 4]}
    )
    [found] = frames(sales, pivot="item=paid", aggregate="sum,max,count").values()
    assert list(found) == [
        f"{item}_{how}" for item in ("jam", "tea") for how in ("sum", "max", "count")
    ]
    np.testing.assert_array_equal(found, [[0, np.nan, 0, 5, 3, 2], [4, 4, 1, 0, np.nan, 0]])


def test_a_pivot_of_answers():
    Path("t.csv").write_text("id,q,answer\n1,pet,cat\n1,car,no\n2,pet,dog\n")
    [(view, values)] = read("t.csv", pivot="q=answer")
    assert view.columns == ("car=no", "pet=cat", "pet=dog")
    assert view.categories[0] != view.categories[1] == view.categories[2]
    np.testing.assert_array_equal(values, [[1, 1, 0], [np.nan, 0, 1]])


@pytest.mark.parametrize(
    "spell",
    [
        lambda t: t.dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        lambda t: t.dt.strftime("%Y-%m-%d %H:%M:%S UTC"),
        lambda t: t.dt.tz_localize("Europe/Berlin"),
        lambda t: t.dt.strftime("%d.%m.%Y %H:%M"),
        lambda t: t.dt.strftime("%Y/%m/%d %-I:%M %p"),
        lambda t: t.dt.strftime("%d-%b-%Y"),
        lambda t: t.dt.strftime("%Y%m%d"),
        lambda t: (t - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1),
        lambda t: t.astype("M8[s]").astype(int),
        lambda t: t.astype("M8[ms]").astype(int),
    ],
)
def test_the_same_days_however_times_are_written(spell):
    clean, found = frames(LOG, **DAILY), frames(LOG.assign(time=spell(LOG.time)), **DAILY)
    assert list(found) == list(clean)
    np.testing.assert_allclose(pd.concat(found), pd.concat(clean))


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M:%S %p"])
def test_dates_that_could_be_read_two_ways_need_their_format(form):
    LOG.to_csv("log.csv", index=False, date_format=form)
    refused("log.csv", re.escape(f"--time-format '{form}'"), **DAILY)
    assert read("log.csv", **DAILY, time_format=form)[2][0].time == "2026-03-03T00:00:00"
    LOG.assign(time=LOG.time + pd.Timedelta(days=11)).to_csv(
        "log.csv", index=False, date_format=form
    )
    assert read("log.csv", **DAILY)[0][0].time == "2026-03-12T00:00:00"


@pytest.mark.parametrize(
    ("every", "keys"),
    [
        ("12h", [f"2026-03-0{day}{clock}" for day in "123" for clock in ("", "T12:00:00")]),
        ("1w", ["2026-02-23", "2026-03-02"]),
        ("1mo", ["2026-03-01"]),
        ("1y", ["2026-01-01"]),
    ],
)
def test_periods(every, keys):
    assert list(frames(LOG, time_column="time", every=every)) == keys


def test_the_hour_that_comes_twice_is_two_periods():
    times = pd.date_range("2026-10-25", periods=12, freq="h", tz="Europe/Berlin").repeat(10)
    assert len(frames(LOG.assign(time=times), time_column="time", every="1h")) == 12


def test_times_that_are_numbers_or_names():
    assert list(frames(LOG.assign(time=10 - LOG.index // 40), time_column="time")) == [
        "8",
        "9",
        "10",
    ]
    visits = np.repeat(["before", "during", "after"], 40)
    assert list(frames(LOG.assign(time=visits), time_column="time")) == [
        "before",
        "during",
        "after",
    ]
    refused("log.csv", "'before', which is not a date", **DAILY)


def test_a_period_does_not_change_as_the_log_grows():
    def seen(rows):
        rows.to_csv("log.csv", index=False)
        return {view.period: content_hash(view) for view, _ in read("log.csv", **DAILY)}

    log = LOG.assign(mode=np.where(LOG.index < 100, "idle", "busy"))
    early, late = seen(log[:60]), seen(log)
    assert [late[period] == digest for period, digest in early.items()] == [True, False]


def test_a_log_is_read_up_to_the_last_whole_line_while_its_writer_has_it_open():
    with Path("log.csv").open("w") as file:
        file.write("time,pump,flow\n1,a,1.5\n1,b,2.5\n1,c,3")
        file.flush()
        [(view, values)] = read("log.csv", time_column="time")
    assert (view.ids.tolist(), values.tolist()) == ([b"a", b"b"], [[1.5], [2.5]])


@pytest.mark.parametrize(("id_name", "prefix"), [("pump", "P"), ("pump", ""), ("pump_id", "")])
@pytest.mark.parametrize(
    ("table", "wanted", "views"),
    [
        (LOG, "--time-column time --every 1d", 3),
        (LOG[LOG.time.dt.hour == 0], "--time-column time,", 3),
        (LONG, "--time-column time --every 1d --pivot sensor=value", 3),
        (LONG[LONG.time == HOURS[0]].drop(columns="time"), "--pivot sensor=value", 1),
    ],
)
def test_the_refusal_gives_the_options_to_add(run, id_name, prefix, table, wanted, views):
    table = table.assign(pump=table.pump.str.replace("P", prefix))
    table.rename(columns={"pump": id_name}).to_csv("log.csv", index=False)
    with pytest.raises(BadInputError, match=wanted) as caught:
        read("log.csv")
    options = shlex.split(re.search("; add (.*?), or", str(caught.value))[1])
    assert run("inspect", "log.csv", *options).stdout.count("10 × 2  by id") == views


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (LONG, {"pivot": "sensor=value"}, "is repeated.*--time-column time --every 1d, or --agg"),
        (
            LOG.assign(time=LOG.time + pd.to_timedelta(LOG.index, "s")),
            {"time_column": "time"},
            "--every",
        ),
        (LOG.assign(time=LOG.time.mask(LOG.index == 7)), DAILY, "row 8 has no time"),
        (LOG.assign(time=LOG.time.astype(str).mask(LOG.index == 7, "soon")), DAILY, "'soon'"),
        (LOG.assign(pump=LOG.index % 10, site="north"), DAILY, "--id-column pump"),
        (LOG.drop(columns="pump"), DAILY, "--id-column"),
        (LOG, {"time_column": "when"}, "no column 'when'"),
    ],
)
def test_a_log_that_cannot_be_read_is_refused_with_its_cause(table, options, message):
    table.to_csv("log.csv", index=False)
    refused("log.csv", message, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"every": "1d"},
        DAILY | {"every": "1m"},
        {"aggregate": "mode"},
        {"pivot": "sensor"},
        {"delimiter": "ab"},
    ],
)
def test_options_that_make_no_sense_are_usage_errors(options):
    with pytest.raises(SettingsError, match=f"--{list(options)[-1]}"):
        ReadOptions(**options)
