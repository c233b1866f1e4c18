"""What remedies are made of, and where they find content."""
