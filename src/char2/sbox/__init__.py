"""S-boxes: reading them and measuring them."""
