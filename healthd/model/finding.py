"""What a check saw."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from healthd.model.file_state import FileState
from healthd.model.resource import Resource
from healthd.redact import mask

E = TypeVar("E")
_AREA_OF = {
    "persona": "personas",
    "lock": "locks",
    "transcript": "transcripts",
    **dict.fromkeys(("task", "template", "checklist", "resource", "reference", "structure"), "resources"),
    **dict.fromkeys(("check", "repair", "risk", "settings", "store", "worktree"), "workspace"),
}
"""For each subject of a code that is not itself the name of an area."""


class Severity(StrEnum):
    INFO = "info"
    UNKNOWN = "unknown"
    WARNING = "warning"
    CRITICAL = "critical"


class Damage(StrEnum):
    """What is wrong with a guarded file."""

    MISSING = "missing"
    DELETED = "deleted"
    EMPTY = "empty"
    ZEROED = "zeroed"
    TRUNCATED = "truncated"
    GARBLED = "garbled"
    SYNTAX = "syntax"
    CONFLICT = "conflict"
    INVALID = "invalid"
    WIPED = "wiped"
    STAND_IN = "stand_in"
    NOT_A_FILE = "not_a_file"
    DATA_LOST = "data_lost"
    ACCEPTED = "accepted"
    UNCHECKED = "unchecked"


class Intent(StrEnum):
    """Evidence that a person wants the present state."""

    GIT = "git did this"
    UNDONE = "its repair was undone"
    RENAMED = "it was renamed"
    DELETED_AGAIN = "it was deleted again after a repair"
    MAYBE_GIT = "git may have done this"
    UNSURE = "git could not be asked whether it did this"


@dataclass(frozen=True)
class Code:
    """A kind of finding, named `subject.kind`. Each is defined once, in `healthd.model.codes`."""

    name: str
    severity: Severity
    meaning: str
    impact: str = ""
    advice: str = ""
    """What a person can do by hand. `{path}` stands for the file."""
    area: str = ""
    """Set where the code belongs to another area than its subject does."""

    @property
    def kind(self) -> str:
        return self.name.partition(".")[2]

    @property
    def check(self) -> str:
        """The area that it counts against in a report."""
        subject = self.name.partition(".")[0]
        return self.area or _AREA_OF.get(subject, subject)


class Subject(NamedTuple):
    """What a finding is about, in parts from which one sentence can be made for many."""

    noun: str
    """Its agent's word, such as "skill"."""
    name: str
    """Empty if it goes by its place."""
    place: str
    """Its path, as the message shows it."""
    fate: str
    """It follows a plural, as in "were deleted"."""
    agent: str = ""
    is_lost: bool = False
    """Its agent cannot use it at all."""
    is_folder: bool = False


@dataclass(eq=False)
class Finding:
    code: Code
    message: str
    path: Path | None = None
    level: Severity | None = None
    """Set where this finding is graver or lighter than its code."""
    resource: Resource | None = None
    state: FileState | None = field(default=None, repr=False)
    """The bytes that were diagnosed. A repair replaces only these."""
    intent: Intent | None = None
    line: int | None = None
    column: int | None = None
    advice: str = ""
    """Set where there is more exact advice than the code's."""
    impact: str = ""
    """Set where the consequence is not the code's."""
    area: str = ""
    """Set where the finding belongs to another check than its code does."""
    patience: float = 0.0
    """Set where a writer may still be at work: the daemon waits this many quiet seconds."""
    subject: Subject | None = None

    def __post_init__(self) -> None:
        self.message = mask(self.message)
        self.advice = mask(self.advice)

    @property
    def severity(self) -> Severity:
        return self.level or self.code.severity

    @property
    def check(self) -> str:
        return self.area or self.code.check


@dataclass(eq=False)
class FindingWith(Finding, Generic[E]):
    """A finding whose remedy needs more than the file. The remedy asks for the evidence by its class."""

    evidence: E = field(kw_only=True, repr=False)


def evidence_in(finding: Finding, kind: type[E]) -> E | None:
    return finding.evidence if isinstance(finding, FindingWith) and isinstance(finding.evidence, kind) else None
