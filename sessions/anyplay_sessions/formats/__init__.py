"""Benchmark formats."""
