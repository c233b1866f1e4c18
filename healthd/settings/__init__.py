"""The user's settings, overlaid by a workspace's `healthd.toml`."""

from healthd.settings.loading import FILE_NAME, load_settings
from healthd.settings.tables import Settings

__all__ = ["FILE_NAME", "Settings", "load_settings"]
