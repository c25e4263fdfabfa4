"""Sheaf against other embedded engines, on a generated social network. See docs/benchmark.md."""
