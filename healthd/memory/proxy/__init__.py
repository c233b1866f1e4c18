"""An MCP server on stdio that stands in front of a memory server, and stands in for it in an outage."""
