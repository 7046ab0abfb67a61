"""Symbolic execution: every path of a target, from a snapshot of its process."""
