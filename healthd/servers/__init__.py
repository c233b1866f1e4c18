"""What agents start: their MCP servers and hooks. Memory servers have a package of their own."""
