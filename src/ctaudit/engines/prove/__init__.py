"""Constant time, proved on machine code."""
