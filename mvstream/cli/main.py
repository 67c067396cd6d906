"""The `mvstream` command: finds a subcommand, and turns errors and signals into exit codes."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NoReturn

import click

from mvstream import __version__, errors
from mvstream.cli.messages import abandon, complain

COMMANDS = (
    "init",
    "update",
    "labels",
    "explain",
    "changes",
    "predict",
    "status",
    "rollback",
    "rmvc",
    "inspect",
    "score",
    "report",
)

EXIT_CODES: dict[type[Exception], int] = {
    errors.SettingsError: 2,
    errors.DamagedCheckpointError: 3,
    errors.BadInputError: 65,
    errors.MissingFileError: 66,
    errors.WriteError: 74,
    errors.BusyError: 75,
    errors.ClusterError: 75,
}
ALERTED = 10
OUT_OF_MEMORY = 71
CLOSED_PIPE = 141
GRACE_SECONDS = 1.0
"""How long a run may take to unwind after a signal. Ending it by force loses nothing."""


def exit_code(error: errors.MvstreamError) -> int:
    """The documented exit code of an expected failure."""
    return next((code for kind, code in EXIT_CODES.items() if isinstance(error, kind)), 1)


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """Exit with 128 + the signal: by unwinding, or by force if that is slow or is swallowed."""
    codes: list[int] = []

    def stop(number: int, _frame: object) -> None:
        codes.append(128 + number)
        timer = threading.Timer(GRACE_SECONDS, os._exit, codes[:1])
        timer.daemon = True
        timer.start()
        raise SystemExit(codes[0])

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        if codes:  # a library may have turned the SystemExit into another error
            raise SystemExit(codes[0])
        for number, handler in before.items():
            signal.signal(number, handler)


def _prepare_streams() -> None:
    """Let neither a closed stream nor a name that the locale cannot spell stop a run."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_WRONLY), "w"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


class _Commands(click.Group):
    """Imports `mvstream.cli.<name>.command` only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"mvstream.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> None:
        try:
            with _stopping_on_signals():
                super().invoke(ctx)
                sys.stdout.flush()
        except errors.MvstreamError as error:
            complain(str(error))
            ctx.exit(exit_code(error))
        except MemoryError:
            complain("out of memory; free some, or use a machine that has more")
            ctx.exit(OUT_OF_MEMORY)
        except BrokenPipeError:
            abandon(sys.stdout)
            ctx.exit(CLOSED_PIPE)
        except OSError as error:
            abandon(sys.stdout)
            complain(f"{error.filename or 'stdout'}: {error.strerror or error}")
            ctx.exit(EXIT_CODES[errors.WriteError])

    def main(self, *args: Any, **options: Any) -> NoReturn:
        _prepare_streams()
        try:
            sys.exit(super().main(*args, **{**options, "standalone_mode": False}) or 0)
        except click.Abort:
            sys.exit(128 + signal.SIGINT)
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            sys.exit(error.exit_code)
        except click.ClickException as error:
            context = getattr(error, "ctx", None)
            hint = f" (see `{context.command_path} --help`)" if context else ""
            complain(error.format_message() + hint)
            sys.exit(error.exit_code)


@click.group("mvstream", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
def main() -> None:
    """Cluster a stream of views without keeping them.

    A view is a table of measurements of the same instances. The checkpoint alone carries the past.

    \b
    Examples:
      mvstream init model.h5 monday.npz tuesday.npz -k 10
      mvstream update model.h5 incoming/*.npz
      mvstream labels model.h5 > labels.csv
    """
