"""Memory servers: finding them, talking to them, and standing in for them in an outage."""
