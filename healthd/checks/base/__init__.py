"""What checks are made of, and what runs them."""
