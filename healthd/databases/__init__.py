"""Agents' SQLite databases: their checks, snapshots and restoring."""

NAMED_AS_A_DATABASE = "({0} LIKE '%.db' OR {0} LIKE '%.sqlite' OR {0} LIKE '%.sqlite3')".format("CAST(path AS TEXT)")
"""The condition that a row of `versions` is a snapshot."""
