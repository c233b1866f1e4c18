"""Which remedies work, and what is about to go wrong."""
