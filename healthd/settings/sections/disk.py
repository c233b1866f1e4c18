from typing import ClassVar

from healthd.model.table import field
from healthd.settings.model import Section


class DiskSettings(Section):
    """A level is reached when what is free is below both its percentage and its amount."""

    key: ClassVar[str] = "disk"

    warning_percent: float = field(default=10, ge=0, le=100, description="Share of space or inodes free at a warning.")
    warning_mib: float = field(default=1024, ge=0, description="Space free at a warning.")
    warning_inodes: int = field(default=50_000, ge=0, description="Inodes free at a warning.")
    critical_percent: float = field(default=2, ge=0, le=100, description="Share of space or inodes free when critical.")
    critical_mib: float = field(default=100, ge=0, description="Space free when critical.")
    critical_inodes: int = field(default=1000, ge=0, description="Inodes free when critical.")
