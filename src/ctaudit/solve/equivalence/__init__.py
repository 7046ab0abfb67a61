"""Decides whether words are equal for all values of their variables."""
