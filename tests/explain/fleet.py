"""A fleet of pumps in known kinds, and its daily table."""

import csv
import io

import numpy as np
import pandas as pd

SENSORS = ["temp_c", "pressure", "vibration", "flow", "current", "noise_db"]
MEANS = 50 + 5 * np.array(
    [[1, 0, 0, 1, 0, 0], [0, 1, 0, 0, 1, 0], [0, 0, 1, 0, 0, 1], [3, 3, 3, -2, -2, -2]]
)


class Fleet:
    def __init__(self, size=150):
        self.rng, self.days = np.random.default_rng(0), 0
        self.kinds = np.arange(size) % 3
        self.ids = np.array([f"P{number:03}" for number in range(size)])

    def day(self):
        values = MEANS[self.kinds] + self.rng.normal(size=(len(self.ids), len(SENSORS)))
        return pd.DataFrame(values.round(3), pd.Index(self.ids, name="pump_id"), SENSORS)

    def file(self, frame=None):
        self.days += 1
        (self.day() if frame is None else frame).to_csv(name := f"day{self.days:03}.csv")
        return name

    def files(self, count):
        return [self.file() for _ in range(count)]


def rows(result):
    """The CSV that a command printed."""
    return list(csv.DictReader(io.StringIO(result.stdout)))


def labels(run):
    return {row["id"]: row["label"] for row in rows(run("labels", "m.h5"))}
