"""Words that stand for sets of values, and the means to decide questions about them."""
