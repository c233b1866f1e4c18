"""The report that the command line, HTTP and MCP all give."""

from dataclasses import asdict
from typing import Any, ClassVar, Literal

from healthd.model import SCHEMA
from healthd.model.finding import Severity
from healthd.model.table import Table, adapter, field

Status = Literal["healthy", "degraded", "critical"]
Outcome = Literal["applied", "planned", "needs_consent", "failed"]


class Model(Table):
    """Later releases add fields, so the schema allows more than it lists."""

    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "ignore"}


class Offer(Model):
    """A remedy for a finding. The first recommended one is what `recover` uses."""

    name: str
    consent: bool
    summary: str
    expected: str
    recommended: bool
    why_ask: str = field(default="", description="Why it needs consent.")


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
    fingerprint: str = field(default="", description="Changes when the file does. For `seen` in `POST /accept`.")


class ChainStep(Model):
    source: str
    result: str
    detail: str


class Action(Model):
    id: str | None = field(default=None, description="The journal entry, for `healthd undo`.")
    remedy: str
    outcome: Outcome
    path: str | None
    backup: str | None = field(default=None, description="A plain file that holds the old bytes.")
    lost: list[str] = field(default=[])
    code: str = field(default="", description="The finding that it treats.")
    seconds: float | None = field(default=None, description="How long it took.")
    summary: str = ""
    reason: str = field(default="", description="Why it was not applied.")
    steps: list[ChainStep] = field(default=[])
    diff: str | None = None
    fingerprint: str | None = field(
        default=None, description="Of what would be changed, and into what. For `seen` in `POST /recover`."
    )


class Capabilities(Model):
    working: list[str] = field(default=[])
    limited: list[str] = field(default=[])
    unavailable: list[str] = field(default=[])
    unchecked: list[str] = field(default=[])


class Report(Model):
    schema: int = SCHEMA
    workspace: str
    status: Status
    mode: Literal["normal", "safe"]
    layouts: list[str]
    files: int = field(description="How many files are under guard.")
    capabilities: Capabilities
    findings: list[ReportedFinding]
    actions: list[Action] = field(default=[])

    @property
    def exit_status(self) -> int:
        return ("healthy", "degraded", "critical").index(self.status)

    def as_json(self) -> dict[str, Any]:
        """Findings and actions come from many modules, so they are validated before they leave healthd."""
        facts = asdict(self)
        if self.findings or self.actions:
            adapter(Report).validate_python(facts)
        return facts
