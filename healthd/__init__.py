"""healthd keeps AI agents' workspaces working. Everything in this package is private."""

__version__ = "0.1.0"
