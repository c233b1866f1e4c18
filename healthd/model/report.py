"""The report that the command line, HTTP and MCP all give."""

import itertools
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from healthd import SCHEMA
from healthd.model.finding import Severity, Subject

Status = Literal["healthy", "degraded", "critical"]
Outcome = Literal["applied", "planned", "needs_consent", "failed"]


class Model(BaseModel):
    """Later releases add fields, so the schema allows more than it lists."""

    model_config = ConfigDict(frozen=True, defer_build=True, serialize_by_alias=True)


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
    fingerprint: str = Field(default="", description="Changes when the file does. For `seen` in `POST /accept`.")
    subject: SkipJsonSchema[Subject | None] = Field(default=None, exclude=True)
    """For `model.groups`. It is no part of the JSON."""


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
    lost: list[str] = Field(default_factory=list)
    code: str = Field(default="", description="The finding that it treats.")
    seconds: float | None = Field(default=None, description="How long it took.")
    summary: str = ""
    reason: str = Field(default="", description="Why it was not applied.")
    steps: list[ChainStep] = Field(default_factory=list)
    diff: str | None = None
    fingerprint: str | None = Field(
        default=None, description="Of what would be changed, and into what. For `seen` in `POST /recover`."
    )


def as_acts(actions: Iterable[Action]) -> list[list[Action]]:
    """The changes of a folder's restore share their summary, and are one act."""
    groups = itertools.groupby(actions, lambda one: (one.summary, one.outcome, one.reason))
    return [list(group) for _, group in groups]


class Capabilities(Model):
    working: list[str] = Field(default_factory=list)
    limited: list[str] = Field(default_factory=list)
    unavailable: list[str] = Field(default_factory=list)
    unchecked: list[str] = Field(default_factory=list)


class NextStep(Model):
    text: str
    command: str | None = Field(default=None, description="To run in the workspace. None for a step by hand.")


class Report(Model):
    # BaseModel has a method called `schema`.
    schema_version: int = Field(default=SCHEMA, alias="schema")
    workspace: str
    status: Status
    mode: Literal["normal", "safe"]
    layouts: list[str]
    files: int = Field(description="How many files are under guard.")
    capabilities: Capabilities
    findings: list[ReportedFinding]
    actions: list[Action] = Field(default_factory=list)
    next_steps: list[NextStep] = Field(default_factory=list, description="Empty if it is healthy.")

    @property
    def exit_status(self) -> int:
        return ("healthy", "degraded", "critical").index(self.status)

    def with_actions(self, actions: list[Action]) -> "Report":
        return self.model_copy(update={"actions": actions})
