"""Agents' transcripts: find damage in them, tell who owns them, and mend them."""
