import csv
import io

import numpy as np
import pytest

from mvstream.store.table import BLOCK_ROWS, csv_blocks


def table(ids, **columns):
    text = b"".join(csv_blocks(ids, columns)).decode()
    return list(csv.reader(io.StringIO(text, newline="")))


def test_numbers_are_written_as_python_writes_them():
    rng, n = np.random.default_rng(0), BLOCK_ROWS + 7
    ids = rng.integers(-(2**63), 2**63, n) >> rng.integers(64, size=n)
    ids[:3] = 0, -(2**63), 2**63 - 1
    reals = rng.integers(-(10**9), 10**9, n) // 10 ** rng.integers(9, size=n) / 10**4
    flags = rng.random(n) < 0.5
    expected = [
        [str(i), f"{x:.4f}", str(int(b))] for i, x, b in zip(ids, reals, flags, strict=True)
    ]
    assert table(ids, x=reals, b=flags) == [["id", "x", "b"], *expected]


def test_floats_beyond_fixed_point():
    rows = table(np.arange(4), x=np.array([np.nan, np.inf, 1e20, 0.5]))
    assert [row[1] for row in rows[1:]] == ["", "inf", "100000000000000000000.0000", "0.5000"]


@pytest.mark.parametrize("seed", range(3))
def test_text_stays_text(seed):
    rng = np.random.default_rng(seed)
    ids = ["".join(rng.choice(list("=+-@\t\r\n',;\" aé<"), rng.integers(1, 6))) for _ in range(500)]
    rows = table(np.array([name.encode() for name in ids]), **{"=a,b": np.arange(500)})
    assert rows[0] == ["id", "'=a,b"]
    assert [row[0] for row in rows[1:]] == ["'" * (name[0] in "=+-@\t\r'") + name for name in ids]
