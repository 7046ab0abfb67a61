"""Findings that a project has accepted, each with its reason."""

from ctaudit.baseline.entries import Baseline, Standing, propose, widened
from ctaudit.baseline.file import FILE_NAME, extend, load, rewrite

__all__ = ["FILE_NAME", "Baseline", "Standing", "extend", "load", "propose", "rewrite", "widened"]
