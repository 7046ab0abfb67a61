"""Findings that a project has accepted, each with its reason."""

from ctaudit.model.baseline.entries import Baseline, Standing, propose, widened

__all__ = ["Baseline", "Standing", "propose", "widened"]
