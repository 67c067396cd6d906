"""The running mean of two kernels (Eq. 11 with weights), fitted on a sample and applied by rows.

With factors A and B and B's share s, the mean kernel has the factor [√(1 − s) A, √s B]. Its leading
axes are found on a sample. Every row is then turned onto them on its own.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from mvstream.factor.fill import Filler, fit_filler
from mvstream.frozen import frozen
from mvstream.imsc.state import BaseKernel
from mvstream.numerics import tall
from mvstream.numerics.blocks import Floats, Ints, Mask, inner, sample_indices
from mvstream.numerics.lowrank import leading_eigenpairs
from mvstream.numerics.vectors import places_of

THIN = 2.0
"""A row is thin in one factor if the other deserves this many times its general share there."""
SAMPLE_ROWS = 8192
"""The instances that the mean of two stored kernels is fitted on."""


@frozen(eq=False)
class Side:
    """Some instances' rows of one factor, and the evidence for each. No evidence, no row."""

    factor: Floats
    evidence: Floats

    def __getitem__(self, rows: Ints | Mask | slice) -> "Side":
        return Side(self.factor[rows], self.evidence[rows])


def rows_of(kernel: BaseKernel, rows: Ints | slice) -> Side:
    """Rows of U S^½."""
    return Side(kernel.u[rows] * kernel.root, kernel.evidence[rows])


def shared_rows(kernel: BaseKernel) -> Callable[[slice], Side]:
    """`rows_of` a kernel, as a function that is fit for `tall.spread`."""
    u, root, evidence = tall.shared(kernel.u), kernel.root, tall.shared(kernel.evidence)
    return lambda rows: Side(u[rows] * root, evidence[rows])


def nothing(count: int, width: int) -> Side:
    """Rows that a factor lacks."""
    return Side(np.zeros((count, width), np.float32), np.zeros(count, np.float32))


@frozen(eq=False)
class Donors:
    """The rows in two factors of some instances that both know well."""

    first: Floats
    second: Floats
    sound: Mask | slice
    """Those whose two rows are surely of one instance in one state."""

    @cached_property
    def for_first(self) -> Filler:
        """Fills rows of the first factor from the second."""
        return fit_filler(self.second, self.first, self.sound)

    @cached_property
    def for_second(self) -> Filler:
        """Fills rows of the second factor from the first."""
        return fit_filler(self.first, self.second, self.sound)


@frozen(eq=False)
class Fusion:
    """Takes an instance's rows in two factors to its row in their mean."""

    share: float
    """The second factor's."""
    donors: Donors
    axes: Floats
    variances: Floats

    def apply(self, first: Side, second: Side) -> Floats:
        """The rows of the mean kernel's factor."""
        a, b = self.completed(first, second)
        fused = a @ self.axes[: a.shape[1]]
        fused += b @ self.axes[a.shape[1] :]
        return fused

    def completed(self, first: Side, second: Side) -> tuple[Floats, Floats]:
        """Both factors' rows, with each missing or thin one moved towards what the other suggests.

        A row that no donor resembles is not filled. It keeps its length in the factor that has it.
        """
        a, b, s = first.factor, second.factor, self.share
        thin_a, thin_b = _thin(first, second, s), _thin(second, first, 1 - s)
        if not (thin_a.any() or thin_b.any()) or s in (0, 1):
            return a, b
        a, b = a.copy(), b.copy()
        for own, other, rows, mine, theirs, share, to_first in (
            (a, b, np.flatnonzero(thin_a), first, second, s, True),
            (b, a, np.flatnonzero(thin_b), second, first, 1 - s, False),
        ):
            if len(rows):
                deserved = theirs.evidence[rows] / (mine.evidence[rows] + theirs.evidence[rows])
                mix = np.minimum((deserved - share) / np.float32(1 - share), 1)[:, None]
                filler = self.donors.for_first if to_first else self.donors.for_second
                filled, cover = filler.fill(other[rows])
                own[rows] += mix * (cover[:, None] * filled - own[rows])
                other[rows] *= np.sqrt(1 + (1 / share - 1) * (mix * (1 - cover[:, None])) ** 2)
        return a, b


def fit_fusion(
    first: Side, second: Side, rank: int, fallback: float, doubted: Ints | None = None
) -> Fusion:
    """From the same instances' rows in two factors.

    Each factor's share follows its mean evidence over the instances that both have. So the past
    weighs as much as is known of those still measured, however old the stream is. If they have none
    in common, the second's share is `fallback`. The `doubted` instances may have changed between
    the two, and would teach that their new state goes with their old one.
    """
    both = (first.evidence > 0) & (second.evidence > 0)
    share = fallback
    if both.any():
        means = (float(side.evidence[both].mean(dtype=np.float64)) for side in (first, second))
        share = float(np.clip(1 / (1 + next(means) / next(means)), 1e-6, 1 - 1e-6))
    firm = both & ~_thin(first, second, share) & ~_thin(second, first, 1 - share)
    sound = slice(None) if doubted is None else ~np.isin(np.flatnonzero(firm), doubted)
    donors = Donors(first.factor[firm], second.factor[firm], sound)
    empty = np.zeros(0, np.float32)
    fusion = Fusion(share, donors, empty, empty)
    widths = first.factor.shape[1], second.factor.shape[1]
    scale = np.sqrt(np.repeat([1 - share, share], widths))
    joint = np.hstack(fusion.completed(first, second))
    gram = inner(joint, joint) * scale * scale[:, None] / len(joint)
    variances, vectors = leading_eigenpairs(gram, rank)
    return replace(fusion, axes=(scale[:, None] * vectors).astype(np.float32), variances=variances)


def fuse(kernels: list[BaseKernel], rank: int, rng: np.random.Generator) -> BaseKernel:
    """The mean of stored kernels, taken one at a time. It has the first one's name and labels."""
    total, *rest = kernels
    for kernel in rest:
        total = _fuse_two(total, kernel, rank, rng)
    return total


def _fuse_two(a: BaseKernel, b: BaseKernel, rank: int, rng: np.random.Generator) -> BaseKernel:
    evidence = a.evidence + b.evidence
    n, known = len(evidence), places_of(evidence > 0)
    some = known[sample_indices(len(known), SAMPLE_ROWS, rng)]
    fusion = fit_fusion(rows_of(a, some), rows_of(b, some), rank, b.mass / (a.mass + b.mass))
    s = fusion.variances.astype(np.float64) * len(known)
    root = np.sqrt(s, dtype=np.float32)
    first, second = shared_rows(a), shared_rows(b)
    u = tall.tall_rows(
        lambda rows: fusion.apply(first(rows), second(rows)) / root, (n, len(s)), 2 * rank
    )
    return replace(
        a,
        u=u,
        s=s,
        evidence=evidence,
        mass=a.mass + b.mass,
        views=a.views + b.views,
        newest=max(a.newest, b.newest),
        active=a.active or b.active,
        suspects=None,
    )


def _thin(own: Side, other: Side, others_share: float) -> Mask:
    """The rows that the other factor knows, and this one lacks or knows far less well."""
    lacking = own.evidence == 0
    outweighed = other.evidence > THIN * others_share * (own.evidence + other.evidence)
    return (other.evidence > 0) & (lacking | outweighed)
