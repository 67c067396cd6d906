"""The page on a run of robust clustering."""

from collections.abc import Iterator

import numpy as np

from mvstream.report import charts
from mvstream.report.page import Html, figures, page, section, table
from mvstream.rmvc.result import Result
from mvstream.view import public_ids

LISTED_INSTANCES = 100


def batch_page(result: Result) -> bytes:
    """The report on one result."""
    headline = figures(
        ("views", len(result.views)),
        ("instances", f"{len(result.ids):,}"),
        ("clusters", result.clusters if result.structured else "no structure"),
        ("outliers", f"{result.outlier.sum():,}"),
    )
    subtitle = f"Computed in {sum(result.seconds.values()):.1f} seconds"
    return page("Robust multi-view clustering", subtitle, headline, _sections(result))


def _sections(result: Result) -> Iterator[Html]:
    if result.warnings:
        warnings = table(("warning",), ([text] for text in result.warnings))
        yield section("Warnings", "", warnings, kind="wide alert")
    rows = charts.map_rows(len(result.ids))
    x = result.representation[rows].astype(np.float32)
    yield section(
        "Map",
        f"{len(rows):,} instances by cluster, with outliers crossed. Near points are alike.",
        charts.cluster_map(x, result.labels[rows], result.outlier[rows]),
    )
    worst = np.argsort(-result.outlier_score, kind="stable")[:LISTED_INSTANCES]
    cells = zip(
        map(str, public_ids(result.ids[worst])),
        result.labels[worst],
        result.outlier_score[worst].tolist(),
        (", ".join(map(str, np.flatnonzero(flags) + 1)) for flags in result.flags[worst]),
        strict=True,
    )
    yield section(
        "Most outlying instances",
        "A score above 1 is flagged. An outlier keeps its cluster.",
        table(("id", "cluster", "score", "flagged in views"), cells),
    )
    if candidates := sorted((each.clusters, each.vote) for each in result.candidates):
        counts, shares = zip(*candidates, strict=True)
        yield section(
            "Candidate counts",
            "The support for each number of clusters. -k asks for another.",
            charts.votes(counts, shares, result.clusters),
        )
    state = "converged" if result.converged else "did not converge"
    yield section(
        "Descent",
        f"The objective must fall in every round. The solver {state}.",
        charts.descent(result.objective),
    )
    views = result.summary()["views"]
    yield section(
        "Outliers by view",
        "The rows flagged in each view, and the instances that it lacks.",
        table(
            ("view", "name", "outliers", "missing"),
            ((at, v["name"], v["outliers"], v["missing"]) for at, v in enumerate(views, 1)),
        ),
        kind="wide",
    )
