"""Questions about terms: SMT, and the methods that decide equivalence."""
