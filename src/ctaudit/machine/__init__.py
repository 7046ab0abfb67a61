"""Runs a built program, and reads and evaluates its machine code."""
