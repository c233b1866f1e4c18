from typing import ClassVar

from pydantic import Field

from healthd.settings.model import Section


class DiskSettings(Section):
    """A level is reached when free space is below both its percentage and its size."""

    key: ClassVar[str] = "disk"

    warning_percent: float = Field(default=10, ge=0, le=100)
    warning_mib: float = Field(default=1024, ge=0)
    critical_percent: float = Field(default=2, ge=0, le=100)
    critical_mib: float = Field(default=100, ge=0)
