"""One module for each top-level table."""
