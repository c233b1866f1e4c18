"""Give a file or folder the mode or owner that it needs."""

import os
import stat
from collections.abc import Iterator

from healthd.model import Change, Finding, Proposal, Severity
from healthd.model.codes import system
from healthd.model.codes.agents import REFERENCE_NOT_EXECUTABLE
from healthd.probes.access import WantedMode, name_of
from healthd.remedies import given, remedy
from healthd.workspace.scope import Scope


@remedy(
    {
        "fix-mode": "Let a file's owner read or write it, or close a credentials file to others.",
        "fix-owner": "Give a file that `sudo` left to root back to its user. Offered only when healthd runs as root.",
    },
    system.UNREADABLE,
    system.NOT_WRITABLE,
    system.FOREIGN_OWNER,
    system.EXPOSED,
    system.UNWRITABLE,
)
@given(WantedMode)
def set_mode(scope: Scope, finding: Finding, wanted: WantedMode) -> Iterator[Proposal]:
    shown = scope.show(wanted.path)
    yield Proposal(
        "fix-owner" if wanted.owner else "fix-mode",
        f"Give {shown} to {name_of(wanted.owner[0])}."
        if wanted.owner
        else f"Set the mode of {shown} to {wanted.mode:04o}.",
        "Its content will not change.",
        Change.set_mode(wanted.path, wanted.status, wanted.mode, wanted.owner),
        recommended=finding.severity is not Severity.INFO,
        why_ask="someone may have set it so on purpose",
    )


@remedy({"make-executable": "Let a hook's script or a server's command be run."}, REFERENCE_NOT_EXECUTABLE)
@given(os.stat_result)
def make_executable(scope: Scope, finding: Finding, status: os.stat_result) -> Iterator[Proposal]:
    if finding.path is None or os.geteuid() not in (0, status.st_uid):
        return
    was = stat.S_IMODE(status.st_mode)
    # Whoever may read it may run it.
    mode = was | (was & 0o444) >> 2
    if mode != was:
        yield Proposal(
            "make-executable",
            f"Make {scope.show(finding.path)} executable.",
            "The agent will be able to run it.",
            Change.set_mode(finding.path, status, mode),
            why_ask="it lets the file be run",
        )
