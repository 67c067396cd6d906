"""Progress and a short table, drawn only on a terminal."""

from collections import deque
from typing import Self

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from mvstream.cli.messages import printable
from mvstream.store.records import Absorbed, Labelled, Step

ROWS = 12


class Screen:
    """Shows the view in hand and, if `table`, the last that are done. Messages scroll above it."""

    def __init__(self, table: bool, dry_run: bool) -> None:
        self.table, self._dry_run = table, dry_run
        self._records: deque[Step] = deque(maxlen=ROWS)
        self._done = 0
        console = Console(stderr=True, markup=False, emoji=False, highlight=False)
        name = TextColumn("{task.description}", markup=False)
        self._progress = Progress(SpinnerColumn(), name, TimeElapsedColumn(), console=console)
        self._task = self._progress.add_task("reading")
        self._live = Live(
            console=console, get_renderable=self._render, transient=True, redirect_stdout=table
        )

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        if self._records:
            Console().print(self._table())

    def begin(self, name: str) -> None:
        """Show that work on a view has begun."""
        self._progress.update(self._task, description=printable(name))

    def add(self, record: Step) -> None:
        """Show a view that is done."""
        self._records.append(record)
        self._done += 1
        self.begin("reading")

    def _render(self) -> Group:
        return Group(*([self._table()] if self._records else []), self._progress)

    def _table(self) -> Table:
        notes = ["dry run: nothing was saved"] if self._dry_run else []
        notes += [f"the last {ROWS} of {self._done}"] if self._done > ROWS else []
        figures = ("agreement", "weight", "sizes", "moved", "seconds")
        table = Table(
            Column("view", justify="right", no_wrap=True),
            Column("name", overflow="fold"),
            *(Column(title, justify="right", no_wrap=True) for title in figures),
            box=box.SIMPLE_HEAD,
            show_edge=False,
            padding=(0, 1, 0, 0),
            caption="; ".join(notes) or None,
        )
        for step in list(self._records):  # rich draws on a thread of its own
            style = "yellow" if isinstance(step, Absorbed) and step.doubtful else None
            table.add_row(*map(Text, _cells(step)), style=style)
        return table


def _cells(step: Step) -> tuple[str, ...]:
    agreement = weight = sizes = moved = ""
    if isinstance(step, Absorbed):
        agreement = "" if step.agreement is None else f"{step.agreement:.2f}"
        weight = f"{step.weight:g}"
    if isinstance(step, Labelled):
        sizes, moved = f"{min(filter(None, step.sizes))}–{max(step.sizes)}", str(step.moved)
    name = printable(step.name)
    return str(step.view), name, agreement, weight, sizes, moved, f"{step.seconds:.2f}"
