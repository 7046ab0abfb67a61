"""Compilers, the build cache, and what can be read from the files that they make."""
