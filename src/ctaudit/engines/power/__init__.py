"""Simulated power analysis on a Cortex-M4."""
