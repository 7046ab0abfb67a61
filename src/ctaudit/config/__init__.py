"""Users' files: how they become text and tables, what they say, and how a fault in one is told."""
