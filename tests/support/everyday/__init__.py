"""People's ordinary work, as seeded steps."""
