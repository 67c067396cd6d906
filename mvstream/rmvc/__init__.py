"""Robust multi-view clustering of a batch of views (Zhu, Zhu and Zheng 2018)."""
