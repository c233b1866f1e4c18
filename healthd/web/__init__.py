"""HTTP, the page and metrics. Until a client connects, the daemon imports only `server` and what that needs."""
