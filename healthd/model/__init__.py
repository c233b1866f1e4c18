"""The types that the layers pass to each other."""

SCHEMA = 1
"""The version of every JSON object that healthd prints."""
