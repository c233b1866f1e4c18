"""The shape of a settings file. Each module in `sections` adds one table."""

import functools
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, create_model

from fallbacks.formats import Format
from healthd.model.resource import Role
from healthd.modules import subclasses_in

Consent = Literal["auto", "ask", "never"]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=False)


class Section(Table):
    """A top-level table, in which every field has a default."""

    key: ClassVar[str]
    user_only: ClassVar[bool] = False
    """A cloned repository may not set it."""


class GuardedFiles(Table):
    path: str = Field(min_length=1, pattern=r"^[^\x00]*$", description="A path, which is required, or a pattern.")
    role: Role = Role.CONFIG
    format: Format | None = Field(default=None, description="By default, from the extension.")


class CheckSettings(Table):
    enabled: bool = True
    interval: float | None = Field(default=None, ge=0.1, le=31_536_000, description="Seconds between runs.")
    timeout: float | None = Field(default=None, gt=0, le=3600, description="Seconds until it reports `unknown`.")


class Base(Table):
    files: list[GuardedFiles] = []
    checks: dict[str, CheckSettings] = {}
    remedies: dict[str, Consent] = {}


def sections() -> list[type[Section]]:
    return subclasses_in("healthd.settings.sections", Section)


@functools.cache
def settings_model() -> type[Base]:
    """The whole file, as one model."""
    fields: dict[str, Any] = {one.key: (one, Field(default_factory=one)) for one in sections()}
    return create_model("Settings", __base__=Base, **fields)


S = TypeVar("S", bound=Section)


@dataclass(frozen=True)
class Settings:
    files: list[GuardedFiles] = field(default_factory=list)
    checks: dict[str, CheckSettings] = field(default_factory=dict)
    remedies: dict[str, Consent] = field(default_factory=dict)
    tables: dict[type[Section], Section] = field(default_factory=dict)
    refused: tuple[str, ...] = ()
    """What the workspace asked for and may not have."""

    def __getitem__(self, section: type[S]) -> S:
        table = self.tables.get(section)
        if not isinstance(table, section):
            # Defaults need no validator, and building one costs every command milliseconds.
            table = self.tables[section] = section.model_construct()
        return table
