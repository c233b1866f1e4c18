from typing import ClassVar

from pydantic import Field

from healthd.settings.model import Section


class IgnoreSettings(Section):
    key: ClassVar[str] = "ignore"

    paths: list[str] = Field(default=[], description="Paths, folders or patterns to leave unguarded.")
    codes: list[str] = Field(default=[], description="Finding codes, or patterns such as `*.wiped`, to drop.")
