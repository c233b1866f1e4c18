"""Programs that must keep running for an agent to work."""
