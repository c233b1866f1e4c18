from typing import ClassVar

from healthd.model.table import field
from healthd.settings.model import Section


class StoreSettings(Section):
    """healthd's own state directory."""

    key: ClassVar[str] = "store"
    user_only: ClassVar[bool] = True

    reserve_mib: float = field(
        default=1,
        ge=0,
        le=1024,
        description="Space held back for healthd's own use on a full disk. It is never over 1% of the disk.",
    )
