"""A release's own fault is corrected in all its files and their copies, as one change set."""

import re
from collections.abc import Iterator
from pathlib import Path

from healthd.layouts.declarations import ReleaseFault
from healthd.model.change import Change
from healthd.model.codes.structure import RELEASE_FAULT
from healthd.model.finding import Finding
from healthd.model.proposal import Proposal
from healthd.probes.files import read_state
from healthd.remedies.base import Remedy, given
from healthd.workspace.scope import Scope

_NAME = "correct-release"


def _propose(scope: Scope, finding: Finding, found: ReleaseFault) -> Iterator[Proposal]:
    faults = [fault for fault in scope.inventory.declared(ReleaseFault) if fault.base == found.base]
    # By their real paths, since a copy may be a link to its original.
    changes: dict[Path, Change] = {}
    for path in dict.fromkeys(path for fault in faults for path in fault.files):
        state = read_state(path)
        data = state.data
        for correction in (fault.correction for fault in faults if path in fault.files):
            data = re.sub(correction.pattern, correction.replacement, data)
        if data != state.data and scope.holds((change := Change.write(path, state, data)).target):
            changes.setdefault(change.target, change)
    if changes:
        first, *others = changes.values()
        more = f" and {len(others)} more" if others else ""
        yield Proposal(
            _NAME,
            f"Correct the fault of {found.title} in {scope.show(first.path)}{more}.",
            "Nothing else in them changes. BMAD's installer then counts them as customised.",
            first,
            also=tuple(others),
            consent=True,
            why_ask="it changes the files that the release installed",
        )


REMEDY = Remedy(
    {_NAME: "Correct a fault that a release came with, also in the installer's copies."},
    (RELEASE_FAULT.name,),
    given(ReleaseFault, _propose),
)
