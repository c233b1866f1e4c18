from typing import ClassVar

from healthd.model.table import field
from healthd.settings.model import Section


class NotifySettings(Section):
    key: ClassVar[str] = "notify"
    user_only: ClassVar[bool] = True

    desktop: bool = field(default=True, description="Show notices on the desktop, where there is one.")
    journal: bool = field(default=True, description="Write notices to systemd's journal, where there is one.")
    urls: list[str] = field(default=[], description="Apprise URLs to send notices to. Needs the `notify` extra.")
    limit: int = field(default=6, ge=1, le=1000, description="At most this many notices in each `window`.")
    window: float = field(default=600, gt=0, le=604_800, description="Seconds. What is held back is sent as one.")
