"""Decides whether words are equal for all values of their variables."""

from ctaudit.logic.equivalence.core import NATIVE_SOURCES
from ctaudit.logic.equivalence.portfolio import METHODS, Decider, Decision

__all__ = ["METHODS", "NATIVE_SOURCES", "Decider", "Decision"]
