"""Decide whether matrices without ids are stored features × instances."""

from collections.abc import Sequence

Shape = tuple[int, int]


def shared_rows(shapes: Sequence[Shape], often_turned: bool) -> int | None:
    """The one instance count that all of these views fit, if the shapes alone tell.

    Views that agree only in their columns may be snapshots that lack some rows. They count as
    turned only if they are all wider than tall, or come in a format where that is the custom.
    """
    shapes = [shape for shape in shapes if min(shape) > 0]
    if len(shapes) < 2:
        return None
    heights = {height for height, _ in shapes}
    common = set.intersection(*map(set, shapes))
    if len(heights) == 1 or len(common) != 1:
        return None
    count = common.pop()
    return count if often_turned or count in heights or count > max(heights) else None


def turns(shapes: Sequence[Shape], counts: Sequence[Sequence[int | None]]) -> list[bool]:
    """For each view of a file, whether only its columns fit the first count that fits at all.

    A square matrix follows the others, if they are all turned.
    """
    verdicts = [
        None
        if height == width
        else next((n == width for n in known if n in (height, width)), False)
        for (height, width), known in zip(shapes, counts, strict=True)
    ]
    others_turned = True in verdicts and False not in verdicts
    return [others_turned if verdict is None else verdict for verdict in verdicts]
