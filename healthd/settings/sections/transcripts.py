from typing import ClassVar

from healthd.model.table import field
from healthd.settings.model import Section


class TranscriptSettings(Section):
    """Agents' session transcripts."""

    key: ClassVar[str] = "transcripts"
    user_only: ClassVar[bool] = True

    read_mib: float = field(default=128, ge=0, description="How much one run reads. Of the rest it checks the ends.")
    max_mib: float = field(default=128, ge=0, le=2048, description="The largest transcript that is mended.")
    quiet_seconds: float = field(default=30, ge=0, description="A transcript written more recently is not mended.")
