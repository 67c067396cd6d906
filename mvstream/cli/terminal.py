"""Progress and a short table, drawn only on a terminal."""

from collections import deque
from typing import Any, Self

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from mvstream.cli.messages import printable

ROWS = 12


class Screen:
    """Shows the view in hand and, if `table`, the last that are done. Messages scroll above it."""

    def __init__(self, table: bool) -> None:
        self.table = table
        self._records: deque[dict[str, Any]] = deque(maxlen=ROWS)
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

    def add(self, record: dict[str, Any]) -> None:
        """Show a view that is done."""
        self._records.append(record)
        self._done += 1
        self.begin("reading")

    def _render(self) -> Group:
        return Group(*([self._table()] if self._records else []), self._progress)

    def _table(self) -> Table:
        records = list(self._records)
        notes = ["dry run: nothing was saved"] if records[-1]["status"] == "dry_run" else []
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
        for record in records:
            sizes = record["sizes"]
            cells = (
                str(record["view"]),
                printable(record["name"]),
                _figure(record["agreement"], ".2f"),
                _figure(record["weight"], "g"),
                f"{min(sizes)}–{max(sizes)}" if sizes else "",
                _figure(record["moved"], "d"),
                _figure(record["seconds"], ".2f"),
            )
            table.add_row(*map(Text, cells), style="yellow" if record["doubtful"] else None)
        return table


def _figure(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)
