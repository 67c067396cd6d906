"""The fusion as published (section 4.1), worked out in the joint span of the factors (section 4.2).

The n rows are touched twice: for one Gram matrix, and to write the result. The kernels given need
not have orthonormal U; those returned do.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mvstream.imsc.missing import complete
from mvstream.imsc.settings import Settings
from mvstream.imsc.state import BaseKernel
from mvstream.numerics.blocks import Floats
from mvstream.numerics.eigen import Convergence
from mvstream.numerics.lowrank import leading_eigenpairs
from mvstream.numerics.tall import joint_gram, joint_product

MOST_ROUNDS = 30
TOLERANCE = 1e-4
"""Algorithm 1 stops once a round lowers Eq. 7 by less than this share. It takes about five."""


def mean_kernel(kernels: Sequence[BaseKernel], rank: int, lambda2: float = 0.0) -> BaseKernel:
    """Eq. 11 with each term weighted by its mass: the mean kernel, cut by Theorem 2 and `rank`."""
    mass = sum(kernel.mass for kernel in kernels)
    factors = [kernel.u for kernel in kernels]
    scale = np.sqrt(np.concatenate([kernel.s * kernel.mass / mass for kernel in kernels]))
    gram = joint_gram(factors) * scale * scale[:, None]
    s, vectors = leading_eigenpairs(gram, rank, np.sqrt(lambda2 / len(kernels)))
    return BaseKernel(
        u=joint_product(factors, scale[:, None] * vectors / np.sqrt(s)),
        s=s,
        evidence=np.sum([kernel.evidence for kernel in kernels], axis=0),
        mass=mass,
        views=sum(kernel.views for kernel in kernels),
        newest=max(kernel.newest for kernel in kernels),
        active=any(kernel.active for kernel in kernels),
    )


def alternate(
    kernels: Sequence[BaseKernel], new: BaseKernel, settings: Settings, rank: int
) -> tuple[list[BaseKernel], Convergence | None]:
    """Algorithm 2, lines 4 and 7. `kernels` are the consensus, which alone is active, then the
    bases."""
    bases = [complete(base, new) for base in kernels[1:]]
    new = complete(new, kernels[0]) if kernels else new
    known = np.any([kernel.evidence for kernel in (*kernels, new)], axis=0).astype(np.float32)
    if len(bases) < settings.base_kernels:
        bases = [mean_kernel([kernel], rank) for kernel in (*bases, new)]
        consensus, convergence = mean_kernel(bases, rank, settings.lambda2), None
    else:
        (consensus, *bases), _, convergence = alternating_consensus(
            bases, new, rank, settings.lambda1, settings.lambda2
        )
    return [
        replace(kernel, evidence=known, mass=1.0, active=kernel is consensus, oldest=0)
        for kernel in (consensus, *bases)
    ], convergence


def alternating_consensus(
    bases: Sequence[BaseKernel],
    new: BaseKernel,
    rank: int,
    lambda1: float,
    lambda2: float,
) -> tuple[list[BaseKernel], list[float], Convergence]:
    """Algorithm 1: the consensus and then the updated base kernels, and Eq. 7 after each round.

    The new view's term in Eq. 7 is weighted by its mass.
    """
    factors = [kernel.u for kernel in (*bases, new)]
    gram = joint_gram(factors)
    values, vectors = leading_eigenpairs(gram, len(gram))
    basis = vectors / np.sqrt(values)
    places = np.split(basis.T @ gram, np.cumsum([f.shape[1] for f in factors])[:-1], axis=1)
    *olds, current = (p * k.s @ p.T for p, k in zip(places, (*bases, new), strict=True))

    def cut(
        target: Floats, threshold: float
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], Floats]:
        s, u = leading_eigenpairs(target, rank, np.sqrt(threshold))
        return u * s @ u.T, s, u

    kernels, objective = olds, []
    terms = len(bases) + new.mass
    for _ in range(MOST_ROUNDS):
        consensus = cut((sum(kernels) + new.mass * current) / terms, lambda2 / terms)  # Eq. 8
        updated = [  # Eq. 10
            cut((lambda1 * old + consensus[0]) / (lambda1 + 1), lambda2 / (lambda1 + 1))
            for old in olds
        ]
        kernels = [kernel for kernel, _, _ in updated]
        objective.append(
            float(
                sum(((consensus[0] - kernel) ** 2).sum() for kernel in kernels)
                + new.mass * ((consensus[0] - current) ** 2).sum()
                + lambda1
                * sum(((k - old) ** 2).sum() for k, old in zip(kernels, olds, strict=True))
                + lambda2 * sum(len(s) for _, s, _ in (consensus, *updated))
            )
        )
        fall = 1 - objective[-1] / (objective[-2] + 1e-30) if len(objective) > 1 else 1.0
        if fall <= TOLERANCE:
            break

    results = [
        replace(new, u=joint_product(factors, basis @ u), s=s) for _, s, u in (consensus, *updated)
    ]
    return results, objective, Convergence(len(objective), fall <= TOLERANCE, fall)
