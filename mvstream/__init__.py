"""Streaming multi-view clustering."""

__version__ = "0.1.0"
