"""Variants of one operation side by side, and the price of constant time."""
