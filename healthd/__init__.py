"""healthd keeps AI agents' workspaces working. Everything in this package is private."""

__version__ = "0.1.0"
SCHEMA = 1
"""The version of every JSON object that healthd prints."""
