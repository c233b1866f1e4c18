"""BMAD: the layout of each version, and what its installer would write."""
