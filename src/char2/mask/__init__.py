"""Boolean masking: checks of gadgets and of their composition, and masked C."""
