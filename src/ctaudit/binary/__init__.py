"""What object files say: symbols, code, source lines and prototypes."""
