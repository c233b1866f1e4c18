from typing import ClassVar

from healthd.model.table import field
from healthd.settings.model import Section


class IgnoreSettings(Section):
    key: ClassVar[str] = "ignore"

    paths: list[str] = field(default=[], description="Paths, folders or patterns to leave unguarded.")
    codes: list[str] = field(default=[], description="Finding codes, or patterns such as `*.wiped`, to drop.")
