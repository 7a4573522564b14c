"""Benchmarks. `make bench` runs them, and docs/results.md has their latest output."""
