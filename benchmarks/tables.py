"""Markdown tables."""

from collections.abc import Iterable, Sequence


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table. Floats get three decimals."""
    lines = [header, ["---"] * len(header), *rows]
    cells = ([f"{c:.3f}" if isinstance(c, float) else str(c) for c in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)
