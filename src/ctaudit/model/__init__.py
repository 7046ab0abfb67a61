"""Plain data, and the rules that judge it: results, errors, the gate and the baseline."""
