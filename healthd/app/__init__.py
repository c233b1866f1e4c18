"""One function for each use case. The command line, the daemon, HTTP and MCP all come through here."""
