from typing import ClassVar

from healthd.model.table import field
from healthd.settings.model import Section


class HistorySettings(Section):
    key: ClassVar[str] = "history"
    user_only: ClassVar[bool] = True

    max_age_days: float = field(default=30, gt=0, description="Older versions and repairs are pruned.")
    max_mib: float = field(default=256, gt=0, description="Past this size, the oldest versions are pruned.")
    max_versions: int = field(default=50, ge=1, description="How many versions of one file are kept.")
