"""Write the sample sensor stream: a dozen snapshots of machines in four conditions."""

from pathlib import Path

import numpy as np

CONDITIONS = np.array(["healthy", "imbalance", "overheating", "worn bearing"])
MACHINES, AT_START, SENSORS, SNAPSHOTS = 400, 367, 8, 12
NEW_PER_SNAPSHOT, OFFLINE_SHARE = 3, 0.03


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    ids = np.array([f"pump-{number:03d}" for number in range(1, MACHINES + 1)])
    condition = rng.integers(len(CONDITIONS), size=MACHINES)
    level, spread = rng.uniform(20, 200, SENSORS), rng.uniform(0.5, 10, SENSORS)
    (folder / "sensors").mkdir(exist_ok=True)
    for step in range(SNAPSHOTS):
        # The load changes between snapshots, so each shows the conditions differently, and faintly.
        signature = rng.normal(scale=0.7, size=(len(CONDITIONS), SENSORS))
        readings = level + spread * (signature[condition] + rng.normal(size=(MACHINES, SENSORS)))
        installed = rng.permutation(AT_START + NEW_PER_SNAPSHOT * step)
        online = installed[rng.random(len(installed)) >= OFFLINE_SHARE]
        path = folder / "sensors" / f"snapshot-{step + 1:02d}.npz"
        np.savez_compressed(path, X=readings[online].astype(np.float32), ids=ids[online])
    rows = (f"{name},{state}\n" for name, state in zip(ids, CONDITIONS[condition], strict=True))
    (folder / "sensors-truth.csv").write_text("id,label\n" + "".join(rows))


if __name__ == "__main__":
    main(Path(__file__).parent)
