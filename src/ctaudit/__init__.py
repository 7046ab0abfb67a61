"""Decides whether compiled C leaks its secrets."""

__version__ = "0.1.0"
