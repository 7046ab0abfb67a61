"""What machine code means: lifters, and one folder for each CPU."""
