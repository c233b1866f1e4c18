"""Give a file or folder the mode or owner that it needs."""

from collections.abc import Iterator

from healthd.model.change import Change
from healthd.model.codes import system
from healthd.model.finding import Finding, Severity
from healthd.model.proposal import Proposal
from healthd.probes.access import WantedMode, name_of
from healthd.remedies.base import Remedy, given
from healthd.workspace.scope import Scope


def _propose(scope: Scope, finding: Finding, wanted: WantedMode) -> Iterator[Proposal]:
    shown = scope.show(wanted.path)
    yield Proposal(
        "fix-owner" if wanted.owner else "fix-mode",
        f"Give {shown} to {name_of(wanted.owner[0])}."
        if wanted.owner
        else f"Set the mode of {shown} to {wanted.mode:04o}.",
        "Its content stays as it is.",
        Change.set_mode(wanted.path, wanted.status, wanted.mode, wanted.owner),
        consent=True,
        recommended=finding.severity is not Severity.INFO,
        why_ask="someone may have set it so on purpose",
    )


_TREATED = (system.UNREADABLE, system.NOT_WRITABLE, system.FOREIGN_OWNER, system.EXPOSED, system.UNWRITABLE)
REMEDY = Remedy(
    {
        "fix-mode": "Let a file's owner read or write it, or close a credentials file to others.",
        "fix-owner": "Give a file that `sudo` left to root back to its user. Offered only when healthd runs as root.",
    },
    tuple(code.name for code in _TREATED),
    given(WantedMode, _propose),
)
