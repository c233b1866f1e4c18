"""The faults that an installed release came with."""

import re
from collections.abc import Iterator

from healthd.checks import Check
from healthd.layouts.declarations import ReleaseFault
from healthd.model import Finding, FindingWith
from healthd.model.codes.structure import RELEASE_FAULT
from healthd.probes.files import read_state
from healthd.workspace.scope import Scope


@Check("release", "resources", applies=lambda scope: bool(scope.inventory.declared(ReleaseFault)), interval=600)
def check_release(scope: Scope) -> Iterator[Finding]:
    """Names the faults that the installed release came with."""
    faults = scope.inventory.declared(ReleaseFault)
    # One finding for each install, however many files have the fault.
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
