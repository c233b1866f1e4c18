"""Which folder is a workspace, what is in it, and what its user meant."""
