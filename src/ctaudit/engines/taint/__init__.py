"""Taint tracking under Valgrind's Memcheck."""
