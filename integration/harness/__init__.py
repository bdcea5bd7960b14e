"""Starts Redis-compatible servers on loopback and talks to them, for tests and benchmarks."""
