"""Run mvstream in real processes that fail at the nth call that changes the disk.

As a script it imports mvstream once, then forks for each request on stdin.
"""

import errno
import itertools
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from importlib import import_module

CALLS = ("fsync", "replace", "link", "unlink", "mkdir", "chmod")
UNHARMED = 100
"""The exit code of a run that ended well with fewer than n calls."""


@contextmanager
def faulty_runs():
    """Yield `run(fault, n, *args)`, which returns the exit code; -9 for a kill."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen([sys.executable, __file__], env=environment, **pipes) as server:

        def run(fault, n, *args):
            print(json.dumps([os.getcwd(), fault, n, args]), file=server.stdin, flush=True)  # noqa: PTH109
            return int(server.stdout.readline())

        yield run


def _fail(fault):
    if fault == "full":
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if fault == "bug":
        raise ZeroDivisionError
    signal.raise_signal(getattr(signal, fault))


def _child(main, folder, fault, n, args):
    os.chdir(folder)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    moments = itertools.count(1)

    def failing(call):
        def wrapper(*arguments, **options):
            if next(moments) == n:
                _fail(fault)
            result = call(*arguments, **options)
            if fault != "full" and next(moments) == n:
                _fail(fault)
            return result

        return wrapper

    for name in CALLS:
        setattr(os, name, failing(getattr(os, name)))
    try:
        main(args)
    except SystemExit as end:
        return end.code or (UNHARMED if next(moments) <= n else 0)
    except ZeroDivisionError:
        return 1


def _serve():
    for module in ("stream.commands", "imsc.engine", "views.formats.npz"):
        import_module(f"mvstream.{module}")
    main = import_module("mvstream.cli.main").main
    for request in sys.stdin:
        if not (pid := os.fork()):
            code = 99
            try:
                code = _child(main, *json.loads(request))
            finally:
                os._exit(code)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
