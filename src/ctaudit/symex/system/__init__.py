"""The system calls that a target may make after its first mark."""
