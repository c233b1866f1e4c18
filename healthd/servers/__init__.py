"""All MCP servers that agents start, whether or not they hold memory."""
