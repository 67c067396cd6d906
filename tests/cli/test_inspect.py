import json

import numpy as np


def test_it_tells_what_would_be_read(run):
    np.savez("[old] é.npz", X=np.ones((4, 9)), ids=np.arange(9), labels=np.arange(9) % 2)
    summary = json.loads(run("inspect", "[old] é.npz", "--json").stdout)
    roles = {array["key"]: array["role"] for array in summary["arrays"]}
    assert roles == {"X": "view", "ids": "ids", "labels": "truth"}
    assert [(view["rows"], view["columns"]) for view in summary["views"]] == [(9, 4)]
    text = run("inspect", "[old] é.npz").stdout
    assert "[old] é.npz:X  9 × 4  by id" in text
    assert "turned" in text


def test_an_unclear_file_is_listed_and_its_names_stay_text(run):
    np.savez("f.npz", **{"a\x1b[2J": np.ones((9, 4)), "b": np.ones((9, 2))})
    result = run("inspect", "f.npz", code=65)
    assert "a\\x1b[2J  9 × 4" in result.stdout
    assert "several matrices" in result.stderr
    assert "\x1b" not in result.output
