"""The one reader and writer of the entries that name MCP servers, in any agent's config."""
