"""Run the row blocks on a Dask cluster. Dask places the tasks, and repeats a lost worker's."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import dask
import distributed
from dask.utils import parse_timedelta
from distributed.comm import get_address_host_port

from mvstream import __version__
from mvstream.errors import ClusterError, MvstreamError, SettingsError
from mvstream.numerics.tall import Workers
from mvstream.stream import tasks

TASKS_PER_THREAD = 4
"""A pass is cut into so many tasks for each of the cluster's threads, so that all end together."""
MOST_BLOCKS = 256
"""In one task. That is a few seconds of work, which is all that is lost with a worker."""
POLL_SECONDS = 1.0
"""How often a pass makes sure that the scheduler and some worker are still there."""
_CONFIG = {"distributed.admin.large-graph-warning-threshold": "1 GB"}
"""A parcel may pass Dask's 10 MB, with many clusters. It does not grow with the rows."""


@contextmanager
def connected(address: str) -> Iterator[Workers]:
    """The workers of the scheduler at that address. Raises ClusterError if they cannot be used."""
    try:
        get_address_host_port(address)
    except (ValueError, NotImplementedError):
        raise SettingsError(
            f"--scheduler {address!r} is not an address; give one such as tcp://HOST:8786"
        ) from None
    with ExitStack() as stack:
        log = logging.getLogger("distributed")  # it would add tracebacks to our one line
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)
        stack.enter_context(dask.config.set(_CONFIG))
        with _failures(address, "cannot be reached"):
            client = distributed.Client(address, set_as_default=False, name="mvstream")
        stack.callback(_close, client)
        yield partial(_spread, client, address)


def _spread(
    client: distributed.Client, address: str, work: Callable[[slice], Any], blocks: Sequence[slice]
) -> list[Any]:
    parcel, files = tasks.packed(work)
    tasks.exchange(files)
    with _failures(address, "was lost"):
        count = TASKS_PER_THREAD * _threads(client, address)
        size = min(len(blocks) // count + 1, MOST_BLOCKS)
        runs = [blocks[start : start + size] for start in range(0, len(blocks), size)]
        # As a task's result the parcel is sent once and, unlike scattered data, outlives a worker.
        sent = client.submit(bytes, parcel, pure=False)
        futures = client.map(tasks.run, runs, parcel=sent, release=__version__, pure=False)
        outcomes = [_outcome(client, address, future) for future in futures]
    for error in (each for each in outcomes if isinstance(each, BaseException)):
        if isinstance(error, MvstreamError | OSError):
            raise error
        raise ClusterError(
            f"{address}: a task failed ({_cause(error)}); see the workers' logs, and run again"
        ) from error
    tasks.exchange(files)
    return [result for results in outcomes for result in results]


def _outcome(client: distributed.Client, address: str, future: distributed.Future) -> Any:
    """A task's result, or else its error."""
    while True:
        with suppress(TimeoutError):
            return future.exception(POLL_SECONDS) or future.result(POLL_SECONDS)
        _threads(client, address)


def _threads(client: distributed.Client, address: str) -> int:
    """The threads of all workers. If there are none, it waits as long as Dask does to connect."""
    patience = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    deadline = time.monotonic() + patience
    while not (count := sum(client.nthreads(callback_timeout=patience).values())):
        if time.monotonic() > deadline:
            raise ClusterError(f"{address}: has no workers; start some, and run again")
        time.sleep(POLL_SECONDS / 10)
    return count


@contextmanager
def _failures(address: str, what: str) -> Iterator[None]:
    """Dask reports a missing scheduler by errors of many kinds."""
    try:
        yield
    except MvstreamError:
        raise
    except Exception as error:
        raise ClusterError(
            f"{address}: the scheduler {what} ({_cause(error)}); check it, and run again"
        ) from error


def _cause(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__


def _close(client: distributed.Client) -> None:
    with suppress(Exception):  # the work is saved or given up by now
        client.close(POLL_SECONDS)
