"""Arrays in files, and the vector helpers, against plain numpy."""

import os
from functools import partial

import numpy as np
import pytest
import scipy.sparse

from mvstream.numerics import blocks, growing, instances, rows, tall, vectors
from mvstream.numerics.disk import DiskArray
from mvstream.store import scratch

RNG = np.random.default_rng(0)
VALUES = RNG.standard_normal((5000, 40)).astype(np.float32)


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """VALUES in a file, in a workspace that keeps every array in one."""
    monkeypatch.setattr(tall, "MEMORY_BYTES", 0)
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 1000)
    with tall.working_in(tall.Workspace(partial(scratch.nameless, tmp_path / "m.h5"))):
        array = tall.empty(VALUES.shape)
        assert isinstance(array, DiskArray)
        array[:3000], array[3000:] = VALUES[:3000], VALUES[3000:]
        yield array


@pytest.mark.parametrize(
    "wanted",
    [
        slice(None),
        slice(4990, 5010),
        slice(5005, 9000),
        slice(7, 7),
        np.arange(0),
        np.array([5019, 3, 3, 4999, 4, 5, 2500]),
        np.arange(0, 5020, 100),
        RNG.permutation(5020).astype(np.int32),
    ],
)
def test_rows_are_those_of_the_padded_array(stored, wanted):
    expected = np.pad(VALUES, ((0, 20), (0, 0)))[wanted]
    np.testing.assert_array_equal(tall.padded(stored, 5020)[wanted], expected, strict=True)


@pytest.mark.parametrize("wanted", [[5000], [-1], [True] * 5000])
def test_other_indices_are_refused(stored, wanted):
    with pytest.raises(IndexError):
        stored[np.array(wanted)]


def test_a_file_is_closed_with_its_last_array(stored):
    array = tall.empty((3, 3))
    descriptor, longer = array.file.descriptor, tall.padded(array, 4)
    del array
    os.fstat(descriptor)
    del longer
    with pytest.raises(OSError, match="descriptor"):
        os.fstat(descriptor)


def test_kept_rows_and_products(stored):
    kept, small = RNG.random(5000) < 0.3, RNG.standard_normal((80, 3))
    kept[1000:2000] = False
    np.testing.assert_array_equal(tall.kept_rows(stored, kept), VALUES[kept])
    both = np.hstack([VALUES, -VALUES])
    np.testing.assert_allclose(
        tall.joint_product([stored, -VALUES], small), both @ small, atol=1e-4
    )
    np.testing.assert_allclose(tall.joint_gram([stored, -VALUES]), both.T @ both, atol=1e-2)


def test_a_matrix_on_disk_is_sorted_in_runs(stored, monkeypatch):
    monkeypatch.setattr(rows, "RUN_BYTES", 50_000)
    order = RNG.permutation(5000).astype(np.int32)
    np.testing.assert_array_equal(rows.arranged(stored, order)[:], VALUES[order])


def test_chosen_rows_of_every_kind_of_matrix(stored):
    class Sliced:
        shape = VALUES.shape

        def __getitem__(self, span):
            assert isinstance(span, slice)
            return VALUES[span]

    wanted = RNG.permutation(5000)[:700]
    for matrix in (VALUES, stored, Sliced(), scipy.sparse.csr_array(VALUES)):
        taken = rows.take_rows(matrix, wanted, scipy.sparse.csr_array)
        np.testing.assert_array_equal(taken.toarray(), VALUES[wanted])


def test_vectors_by_blocks(stored):
    labels = np.sort(RNG.integers(9, size=5000))
    np.testing.assert_array_equal(vectors.tally(labels.__getitem__, 5000, 3), np.bincount(labels))
    for marked in (labels % 3 == 0, labels < 0, labels >= 0):
        np.testing.assert_array_equal(vectors.places_of(marked), np.flatnonzero(marked))


@pytest.mark.parametrize("kind", ["positions", "rising", "shuffled", "text", "colliding"])
def test_ids_are_located_by_blocks(stored, monkeypatch, kind):
    known, wanted = np.arange(0, 9000, 3), RNG.permutation(9500) - 5
    known = {"positions": known // 3, "rising": known}.get(kind, RNG.permutation(known))
    if kind in ("text", "colliding"):
        known, wanted = (np.strings.add(b"pump number ", x.astype("S")) for x in (known, wanted))
    if kind == "colliding":
        monkeypatch.setattr(instances, "fingerprints", lambda ids, _: np.zeros(len(ids), np.uint64))
    places = {name: place for place, name in enumerate(known.tolist())}
    assert instances.locate(known, wanted).tolist() == [places.get(x, -1) for x in wanted.tolist()]


def test_a_vector_grows_in_place_only_once(monkeypatch):
    monkeypatch.setattr(growing, "SHORTEST", 10)
    start = growing.with_room(100, "S2")
    start[:] = b"a"
    first, second = (growing.appended(start, np.array([text])) for text in (b"b", b"c"))
    wider, longer = (growing.appended(first, np.array(more)) for more in ([b"long"], [b"d"] * 99))
    assert [np.shares_memory(start, x) for x in (first, second, wider, longer)] == [1, 0, 0, 0]
    assert [x[99:].tolist() for x in (start, first, second, wider)] == [
        [b"a"],
        [b"a", b"b"],
        [b"a", b"c"],
        [b"a", b"b", b"long"],
    ]
    assert growing.appended(second[::-1], start[:1])[0] == b"c"
