from typing import ClassVar

from healthd.model.table import field
from healthd.settings.model import Section


class LoadingSettings(Section):
    """For `resolve` and `consult`, when a file does not load in time."""

    key: ClassVar[str] = "loading"

    retry_seconds: float = field(default=3, ge=0, le=30, description="The longer limit of the second try.")
    chunks_kib: int = field(default=64, ge=4, le=4096, description="How much of the file's start is read in chunks.")
