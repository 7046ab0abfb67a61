"""Decides whether words are equal for all values of their variables."""

from ctaudit.solve.equivalence.core import NATIVE_SOURCES
from ctaudit.solve.equivalence.portfolio import METHODS, Decider, Decision

__all__ = ["METHODS", "NATIVE_SOURCES", "Decider", "Decision"]
