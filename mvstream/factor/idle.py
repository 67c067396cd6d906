"""A row of zeros is missing if its instance is measured elsewhere. If it never is, it is idle."""

import numpy as np

from mvstream.numerics.blocks import Floats, Mask

IDLE_SHARE = 0.05
"""Idle instances are a group if they are this share of all. A few empty rows are not one."""


def idle_group(idle: Mask, among: Mask) -> Mask | None:
    """The idle instances, if they are enough of those `among` to be a group."""
    return idle if np.sum(idle & among) >= max(IDLE_SHARE * among.sum(), 1) else None


def with_idle_axis(x: Floats, idle: Mask) -> Floats:
    """The points with one more direction, in which the idle ones lie and no others do."""
    return np.column_stack([x * ~idle[:, None], idle.astype(np.float32)])
