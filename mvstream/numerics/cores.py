"""How many threads to use. Importable before numpy, which reads the same variables at import."""

import os

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def thread_count(count: int | None = None) -> int:
    """`count`, else the lowest of the usual thread variables, else the CPUs available."""
    if count is not None:
        return count
    values = (os.environ.get(name, "").partition(",")[0].strip() for name in THREAD_VARIABLES)
    limits = [int(value) for value in values if value.isdecimal() and int(value) > 0]
    if limits:
        return min(limits)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
