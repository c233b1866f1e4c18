"""healthd as an MCP server on stdio. Only `healthd mcp` imports this, and with it the SDK."""
