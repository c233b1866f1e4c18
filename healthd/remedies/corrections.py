"""Correct an install's own files: a fault that its release came with, and references that miss its folder by a dot."""

import re
from collections.abc import Iterator
from pathlib import Path

from healthd.layouts.declarations import ReleaseFault, WrongPrefix
from healthd.model import Change, Finding, Proposal
from healthd.model.codes import guard
from healthd.model.codes.structure import RELEASE_FAULT
from healthd.probes.files import read_state
from healthd.remedies import given, remedy
from healthd.workspace.scope import Scope


@remedy({"correct-release": "Correct a fault that a release came with, also in the installer's copies."}, RELEASE_FAULT)
@given(ReleaseFault)
def correct_release(scope: Scope, finding: Finding, found: ReleaseFault) -> Iterator[Proposal]:
    """In all the install's files and their copies, as one change set."""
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
            "correct-release",
            f"Correct the fault of {found.title} in {scope.show(first.path)}{more}.",
            "Nothing else in them will change. BMAD's installer will then count them as customised.",
            first,
            also=tuple(others),
            why_ask="it changes the files that the release installed",
        )


@remedy({"correct-reference": "Point references at the install's real folder."}, guard.REFERENCE_DANGLING)
@given(WrongPrefix)
def correct_references(scope: Scope, finding: Finding, wrong: WrongPrefix) -> Iterator[Proposal]:
    if finding.state:
        data = re.sub(wrong.pattern.encode(), wrong.right.encode(), finding.state.data)
        yield Proposal(
            "correct-reference",
            f"Point the references in {scope.show(wrong.source)} at {wrong.right}.",
            "The agent will find the files.",
            Change.write(wrong.source, finding.state, data),
            why_ask="it changes what a person wrote",
        )
