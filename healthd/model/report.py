"""The report that the command line, HTTP and MCP all give."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from healthd.model import SCHEMA
from healthd.model.finding import Severity

Status = Literal["healthy", "degraded", "critical"]
Outcome = Literal["applied", "planned", "needs_consent", "failed"]


class Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Offer(Model):
    """A remedy for a finding. The first recommended one is what `recover` uses."""

    name: str
    consent: bool
    summary: str
    expected: str
    recommended: bool
    why_ask: str = Field(default="", description="Why it needs consent.")


class ReportedFinding(Model):
    check: str
    code: str
    severity: Severity
    path: str | None
    message: str
    impact: str
    advice: str
    line: int | None
    column: int | None
    remedies: list[Offer]


class ChainStep(Model):
    source: str
    result: str
    detail: str


class Action(Model):
    id: str | None = Field(default=None, description="The journal entry, for `healthd undo`.")
    remedy: str
    outcome: Outcome
    path: str | None
    backup: str | None = Field(default=None, description="A plain file that holds the old bytes.")
    lost: list[str] = []
    code: str = Field(default="", description="The finding that it treats.")
    seconds: float | None = Field(default=None, description="How long it took.")
    summary: str = ""
    reason: str = Field(default="", description="Why it was not applied.")
    steps: list[ChainStep] = []
    diff: str | None = None


class Capabilities(Model):
    working: list[str] = []
    limited: list[str] = []
    unavailable: list[str] = []
    unchecked: list[str] = []


class Report(Model):
    schema_version: int = Field(default=SCHEMA, serialization_alias="schema")
    workspace: str
    status: Status
    mode: Literal["normal", "safe"]
    layouts: list[str]
    files: int = Field(description="How many files are under guard.")
    capabilities: Capabilities
    findings: list[ReportedFinding]
    actions: list[Action] = []

    @property
    def exit_status(self) -> int:
        return ("healthy", "degraded", "critical").index(self.status)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True)
