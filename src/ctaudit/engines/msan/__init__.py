"""Taint tracking under Clang's MemorySanitizer."""
