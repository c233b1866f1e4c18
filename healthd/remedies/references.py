"""A script that lost its executable bit gets it back, on consent."""

import os
import stat
from collections.abc import Iterator

from healthd.model.change import Change
from healthd.model.codes.agents import REFERENCE_NOT_EXECUTABLE
from healthd.model.finding import Finding
from healthd.model.proposal import Proposal
from healthd.remedies.base import Remedy, given
from healthd.workspace.scope import Scope

_NAME = "make-executable"


def _propose(scope: Scope, finding: Finding, status: os.stat_result) -> Iterator[Proposal]:
    if finding.path is None or os.geteuid() not in (0, status.st_uid):
        return
    was = stat.S_IMODE(status.st_mode)
    # Whoever may read it may run it.
    mode = was | (was & 0o444) >> 2
    if mode != was:
        yield Proposal(
            _NAME,
            f"Make {scope.show(finding.path)} executable.",
            "The agent can run it.",
            Change.set_mode(finding.path, status, mode),
            consent=True,
            why_ask="it lets the file be run",
        )


REMEDY = Remedy(
    {_NAME: "Let a hook's script or a server's command be run."},
    (REFERENCE_NOT_EXECUTABLE.name,),
    given(os.stat_result, _propose),
)
