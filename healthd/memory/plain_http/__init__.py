"""Memory servers that speak plain HTTP. Each request is a tool of its name, so the queue and the record serve as is."""
