"""healthd keeps AI agents' workspaces working. All of this package but `healthd.api` is private."""

__version__ = "0.1.0"
SCHEMA = 1
"""The version of every JSON object that healthd prints."""
