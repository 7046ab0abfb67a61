"""How the user's files become text and tables, and how a fault in one is told."""
