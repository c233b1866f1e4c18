from typing import ClassVar

from healthd.model.table import field
from healthd.settings.model import Section


class LearningSettings(Section):
    key: ClassVar[str] = "learning"
    user_only: ClassVar[bool] = True

    sync: bool = field(default=False, description="Share lessons with other machines through the memory server.")
