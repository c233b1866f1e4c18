"""MCP's three transports and a small client, on the standard library. The SDK would double the daemon's size."""
