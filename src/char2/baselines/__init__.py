"""Decompositions of an S-box over its whole words, against which bitsliced masking is measured."""
