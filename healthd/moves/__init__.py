"""A project that has moved, and what its agents keyed to the old path."""
