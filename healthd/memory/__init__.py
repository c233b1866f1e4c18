"""Memory servers: find them, check them, and queue their writes through an outage.

An MCP entry becomes a `Server`, whose `Target` names a `ServerState`: the queue, the record and a few facts on disk.
A `Client` calls the server, in MCP or `plain_http`, and its `Dialect` says what tools and replies mean.
Every write is sent by a `Replayer`, in the proxy or under `deliver`. A `LocalCopy` works out from the record and the
queue what the server should hold.
"""
