"""A simulated Cortex-M4, which runs one path of a program on many inputs at once."""
