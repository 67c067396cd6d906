"""Write the sample fleet: two weeks of daily readings of 200 pumps in three conditions."""

import csv
from datetime import date, timedelta
from pathlib import Path

import numpy as np

SENSORS = ("temp_c", "pressure_bar", "vibration_mm_s", "flow_m3_h", "current_a", "noise_db")
HEALTHY, WORN, CLOGGED = range(3)
MEANS = np.array(
    [[55, 6.0, 2.5, 120, 31, 72], [63, 6.0, 5.5, 120, 32, 81], [57, 7.6, 2.5, 88, 36, 72]]
)
SPREADS = np.array([2.0, 0.3, 0.5, 6.0, 1.2, 1.8])
PUMPS, DAYS, FIRST_DAY = 200, 14, date(2026, 3, 1)
WEARING, WEAR_DAY = (16, 57, 141), 9
LATE_PUMPS, INSTALL_DAY = 2, 11
STUCK_DAY, SPIKED = 13, 87


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    condition = rng.choice(3, PUMPS, p=[0.6, 0.22, 0.18])
    condition[[*WEARING, SPIKED]] = HEALTHY
    character = 0.5 * rng.normal(size=(PUMPS, len(SENSORS)))  # each pump is a little its own
    (folder / "fleet").mkdir(exist_ok=True)
    for day in range(1, DAYS + 1):
        if day == WEAR_DAY:
            condition[list(WEARING)] = WORN
        readings = MEANS[condition] + SPREADS * (character + 0.8 * rng.normal(size=character.shape))
        if day == STUCK_DAY:
            readings[:, SENSORS.index("current_a")] = 0
        if day == DAYS:
            readings[SPIKED, SENSORS.index("temp_c")] += 35
        today = FIRST_DAY + timedelta(day - 1)
        with (folder / "fleet" / f"day-{day:02d}.csv").open("w", newline="") as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerow(("date", "pump_id", *SENSORS))
            for pump in range(PUMPS - LATE_PUMPS * (day < INSTALL_DAY)):
                table.writerow((today, f"P{pump + 1:03d}", *readings[pump].round(2)))


if __name__ == "__main__":
    main(Path(__file__).parent)
