"""A layout declares which files a kind of workspace has. Agents' layouts are in `healthd.agents`."""
