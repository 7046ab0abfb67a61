"""A statistical test of running times."""
