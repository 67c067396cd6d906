import subprocess
import sys

OVERLAPPING = """
from contextvars import Context
from threadpoolctl import threadpool_info, threadpool_limits
from mvstream.numerics.blocks import threads

def counts():
    return {pool["num_threads"] for pool in threadpool_info()}

threadpool_limits(2)
calls = [(Context(), threads(1)) for _ in range(2)]
for context, call in calls:
    context.run(call.__enter__)
for context, call in calls:
    print(counts())
    context.run(call.__exit__, None, None, None)
print(counts())
"""


def test_overlapping_calls_give_blas_its_threads_back_when_the_last_ends():
    done = subprocess.run([sys.executable, "-c", OVERLAPPING], capture_output=True, text=True)
    assert done.stdout.split() == ["{1}", "{1}", "{2}"], done.stderr
