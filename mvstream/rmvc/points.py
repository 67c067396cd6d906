"""The two maps of an instance's factor rows: to the point that is clustered, and to kernel rows."""

import numpy as np

from mvstream.factor.idle import idle_group, with_idle_axis
from mvstream.frozen import frozen
from mvstream.numerics.blocks import (
    Floats,
    Ints,
    Mask,
    fill_rows,
    inner,
    sample_indices,
    squared_norms,
    unit_rows,
)
from mvstream.numerics.lowrank import AXES_ROWS, orthonormalise, principal_axes
from mvstream.rmvc.joint import Joint, by_view


@frozen(eq=False)
class Space:
    """The principal axes of [H_1 … H_m], which are those of the mean kernel."""

    joint: Joint
    axes: list[Floats]
    """Each view's part."""
    offset: Floats
    idle: Mask | None
    """The instances that have only given blank rows, if they are enough for a group."""

    @property
    def placed(self) -> Mask:
        """The instances that have a point of their own."""
        seen = np.asarray(self.joint.present.any(axis=1))
        return seen if self.idle is None else seen | self.idle

    def scores(self, rows: Ints | slice) -> Floats:
        """These instances on the axes."""
        chosen = (
            np.arange(*rows.indices(len(self.joint.present))) if isinstance(rows, slice) else rows
        )

        def block(part: slice) -> Floats:
            total = -self.offset
            for h, axes in zip(self.joint.factors, self.axes, strict=True):
                total = total + h.take(chosen[part], axis=0) @ axes
            return total

        return fill_rows(block, (len(chosen), len(self.offset)), 4 * len(self.offset))

    def points(self, rows: Ints | slice) -> Floats:
        """Their unit rows, on which graphs are built."""
        x = unit_rows(self.scores(rows))
        return x if self.idle is None else with_idle_axis(x, self.idle[rows])


@frozen(eq=False)
class Kernels:
    """The views' kernels K_v / √s between any instance and s fitted ones, in a basis Q of those."""

    joint: Joint
    to_basis: list[Floats]
    """H_vᵀ Q / √s, over the fitted instances."""

    def rows(self, rows: Ints | slice) -> Floats:
        """The kernel rows x̂_iv, (m, instances, d)."""
        pairs = zip(self.joint.factors, self.to_basis, strict=True)
        return np.stack([h[rows] @ to_basis for h, to_basis in pairs])


def fit_space(joint: Joint, rank: int, rng: np.random.Generator) -> Space:
    """At most `rank` axes, from a sample."""
    n = len(joint.present)
    some = sample_indices(n, AXES_ROWS, rng)
    mean, _, axes = principal_axes(np.hstack([h[some] for h in joint.factors]), rank, rng)
    idle = idle_group(joint.blank, np.ones(n, bool))
    return Space(joint, by_view(axes, joint.factors), mean @ axes, idle)


def leading_basis(scores: Floats, width: int) -> Floats:
    """Q: orthonormal columns that span the first `width` principal scores."""
    leading = scores[:, :width]
    return orthonormalise(leading / (np.sqrt(squared_norms(leading.T)) + 1e-20))


def fit_kernels(joint: Joint, rows: Ints, basis: Floats) -> Kernels:
    """`basis` is orthonormal, and has a row for each of the fitted `rows`."""
    parts = (inner(h[rows], basis) / np.sqrt(len(rows)) for h in joint.factors)
    return Kernels(joint, [part.astype(np.float32) for part in parts])
