"""Agents' SQLite databases: their checks, snapshots and restoring."""
