"""Memory servers, real and mocked, and clients for them."""
