"""Streaming multi-view clustering. docs/python.md describes `IMSC` and `RMVC`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mvstream.api.imsc import IMSC
    from mvstream.api.rmvc import RMVC

__version__ = "0.2.0.dev0"
__all__ = ["IMSC", "RMVC", "__version__"]


def __getattr__(name: str) -> type:
    """Import an estimator on first use, so that the command line starts without numpy."""
    if name not in __all__:
        raise AttributeError(f"module 'mvstream' has no attribute {name!r}")
    return getattr(import_module(f"mvstream.api.{name.lower()}"), name)
