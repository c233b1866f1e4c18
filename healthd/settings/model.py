"""The shape of a settings file. Each module in `sections` adds one table."""

import dataclasses
from typing import Any, ClassVar, Literal, TypeVar

from fallbacks.formats import Format
from healthd.model.resource import Role
from healthd.model.table import Table, field
from healthd.modules import subclasses_in

Consent = Literal["auto", "ask", "never"]


class Section(Table):
    """A top-level table, in which every field has a default."""

    key: ClassVar[str]
    user_only: ClassVar[bool] = False
    """A cloned repository may not set it."""


class GuardedFiles(Table):
    path: str = field(min_length=1, pattern=r"^[^\x00]*$", description="A path, which is required, or a pattern.")
    role: Role = Role.CONFIG
    format: Format | None = field(default=None, description="By default, from the extension.")


class CheckSettings(Table):
    enabled: bool = True
    interval: float | None = field(default=None, ge=0.1, le=31_536_000, description="Seconds between runs.")
    timeout: float | None = field(default=None, gt=0, le=3600, description="Seconds until it reports `unknown`.")


class Base(Table):
    files: list[GuardedFiles] = field(default=[])
    checks: dict[str, CheckSettings] = field(default={})
    remedies: dict[str, Consent] = field(default={})


def sections() -> list[type[Section]]:
    return subclasses_in("healthd.settings.sections", Section)


def whole_file() -> type:
    """One table of everything, to make a JSON Schema from."""
    tables: dict[str, Any] = {one.key: dataclasses.field(default_factory=one) for one in sections()}
    return type("Settings", (Base,), {**tables, "__annotations__": {one.key: one for one in sections()}})


S = TypeVar("S", bound=Section)


class Settings(Base):
    tables: dict[type[Section], Section] = field(default={})
    refused: tuple[str, ...] = ()
    """What the workspace asked for and may not have."""

    def __getitem__(self, section: type[S]) -> S:
        table = self.tables.get(section)
        if not isinstance(table, section):
            table = self.tables[section] = section()
        return table
