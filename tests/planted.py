"""Data with known groups, and a stream run in memory."""

import tomllib
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from mvstream.imsc.engine import absorb, cluster
from mvstream.imsc.settings import Settings
from mvstream.imsc.state import BaseKernel, State
from mvstream.numerics.scores import scores
from mvstream.view import View

ROOT = Path(__file__).parent.parent
PAPER = tomllib.loads((ROOT / "configs/imsc-paper.toml").read_text())


def blobs(truth, seed, columns=6, gap=8.0):
    rng = np.random.default_rng(seed)
    centres = gap * rng.standard_normal((truth.max() + 1, columns))
    return centres[truth] + rng.standard_normal((len(truth), columns))


def groups(count, size):
    return np.random.default_rng(count).permutation(np.repeat(np.arange(count), size))


def digits():
    with h5py.File(ROOT / "sample_data/digits.h5") as file:
        return [view[:] for _, view in sorted(file["views"].items())], file["labels"][:]


def as_view(data):
    return data if isinstance(data, View) else View("view", data)


def stream(views, clusters, **settings):
    """The state after all views, clustered once, and each view's intake."""
    state, intakes = State(Settings(clusters=clusters, **settings)), []
    for view in views:
        state, intake = absorb(state, as_view(view))
        intakes.append(intake)
    return cluster(state)[0], intakes


def steps(views, clusters, **settings):
    """The state and the outcome after each view."""
    state = State(Settings(clusters=clusters, **settings))
    for view in views:
        state, outcome = cluster(absorb(state, as_view(view))[0])
        yield state, outcome


def recluster(state, clusters):
    return cluster(replace(state, settings=replace(state.settings, clusters=clusters)))


def score(state, truth):
    return scores(state.clustering.labels, truth[state.ids])


def kernel_of(factor, mass=1.0):
    n, rank = factor.shape
    evidence = np.full(n, mass, np.float32)
    return BaseKernel(factor.astype(np.float32), np.ones(rank), evidence, mass, 1, 1, True)


def dense(kernel):
    u = kernel.u.astype(np.float64)
    return u * kernel.s @ u.T
