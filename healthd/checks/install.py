"""What an install needs beyond its files: references that lead somewhere, and programs on the PATH."""

import re
import shutil
from collections.abc import Iterator

from healthd.checks.base import Check
from healthd.layouts.declarations import Program, ReleaseFault, WrongPrefix
from healthd.model.codes import guard
from healthd.model.codes.structure import RELEASE_FAULT
from healthd.model.finding import Finding, FindingWith
from healthd.probes.files import read_state
from healthd.workspace.scope import Scope


def _prefixes(scope: Scope) -> Iterator[Finding]:
    for wrong in scope.inventory.declared(WrongPrefix):
        state = read_state(wrong.source)
        if found := re.search(wrong.pattern.encode(), state.data):
            line = state.data.count(b"\n", 0, found.start()) + 1
            said = found[0].decode(errors="replace")
            message = f"{scope.show(wrong.source)} refers to {said} at line {line}, but the folder is {wrong.right}."
            yield FindingWith(guard.REFERENCE_DANGLING, message, wrong.source, state=state, line=line, evidence=wrong)


def _release_faults(scope: Scope) -> Iterator[Finding]:
    """One finding for each install, however many files have the fault."""
    faults = scope.inventory.declared(ReleaseFault)
    for base, title in {fault.base: fault.title for fault in faults}.items():
        own, parts, first = [fault for fault in faults if fault.base == base], [], None
        for fault in own:
            faulty = [path for path in fault.files if re.search(fault.correction.pattern, read_state(path).data)]
            if faulty:
                first = first or faulty[0]
                others = f" and {len(faulty) - 1} more" if faulty[1:] else ""
                parts.append(f"in {scope.show(faulty[0])}{others}, {fault.correction.fault}")
        if first:
            message = f"{title} came with a fault of its own: {'; '.join(parts)}."
            yield FindingWith(RELEASE_FAULT, message, first, state=read_state(first), evidence=own[0])


def _programs(scope: Scope) -> Iterator[Finding]:
    for program in scope.inventory.declared(Program):
        if shutil.which(program.name) is None:
            message = f"`{program.name}` is not on healthd's PATH. It is needed by {program.needed_for}."
            yield Finding(guard.PROGRAM_NOT_FOUND, message)


PREFIXES = Check(
    "prefixes",
    "config",
    "Files refer to the install by its real folder.",
    _prefixes,
    applies=lambda scope: bool(scope.inventory.declared(WrongPrefix)),
)
RELEASE = Check(
    "release",
    "resources",
    "Names the faults that the installed release came with.",
    _release_faults,
    applies=lambda scope: bool(scope.inventory.declared(ReleaseFault)),
    interval=600,
)
PROGRAMS = Check(
    "programs",
    "resources",
    "The programs that an install runs are on the PATH.",
    _programs,
    applies=lambda scope: bool(scope.inventory.declared(Program)),
    interval=600,
)
