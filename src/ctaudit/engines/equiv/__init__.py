"""Equivalence, proved on machine code."""
