"""Generated data with known clusters. Each function returns the views and the true labels."""

import numpy as np

from mvstream.rmvc.engine import cluster_views
from mvstream.rmvc.settings import Settings
from mvstream.view import View

ARC = [(0.5 + 0.5 * np.cos(t), 1 + np.sin(t)) for t in np.linspace(0.9, 2 * np.pi - 0.9, 13)]
STROKES = {
    "I": [[(0.5, 0), (0.5, 2)], [(0.2, 0), (0.8, 0)], [(0.2, 2), (0.8, 2)]],
    "J": [[(0.3, 2), (1, 2)], [(0.7, 2), (0.7, 0.3), (0.5, 0), (0.2, 0), (0, 0.4)]],
    "C": [ARC],
    "A": [[(0, 0), (0.5, 2), (1, 0)], [(0.2, 0.8), (0.8, 0.8)]],
}


def cluster(views, **settings):
    named = [v if isinstance(v, View) else View(f"view{i}", v) for i, v in enumerate(views)]
    return cluster_views(named, Settings(**settings))


def blobs(n=300, groups=5, widths=(8, 12, 6), spread=0.4, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(n) % groups
    views = [rng.normal(size=(groups, d))[truth] + spread * rng.normal(size=(n, d)) for d in widths]
    return views, truth


def circles(n=1000, noise=0.05, views=2, seed=0):
    rng = np.random.default_rng(seed)
    truth, angle = np.arange(n) % 2, rng.uniform(0, 2 * np.pi, n)
    points = [np.column_stack([np.cos(angle + v), np.sin(angle + v)]) for v in range(views)]
    return [x * (1 - truth / 2)[:, None] + noise * rng.normal(size=(n, 2)) for x in points], truth


def letters(n=1000, seed=0):
    """The paper's 3.2: "IJCAI" in five views, each of which sets other letters far apart."""
    rng = np.random.default_rng(seed)
    truth, points = np.arange(n) % 5, np.zeros((n, 2))
    for place, letter in enumerate("IJCAI"):
        ends = np.array([(s[i], s[i + 1]) for s in STROKES[letter] for i in range(len(s) - 1)])
        lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
        start, stop = rng.choice(ends, (truth == place).sum(), p=lengths / lengths.sum()).swapaxes(
            0, 1
        )
        points[truth == place] = start + rng.random((len(start), 1)) * (stop - start)
    shifts = [
        (-3, 0, 0, 0, 0),
        (0, 0, 0, 0, 3),
        (-3, -3, 0, 0, 0),
        (0, 0, 0, 3, 3),
        (-3, -3, 0, 3, 3),
    ]
    offsets = (np.array(shifts) + 1.1 * np.arange(5))[:, truth]
    return [points + np.outer(x, (1, 0)) + 0.04 * rng.normal(size=(n, 2)) for x in offsets], truth
