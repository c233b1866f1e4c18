"""References that miss an install's folder by a dot."""

import re
from collections.abc import Iterator

from healthd.checks import Check
from healthd.layouts.declarations import WrongPrefix
from healthd.model import Finding, FindingWith
from healthd.model.codes import guard
from healthd.probes.files import read_state
from healthd.workspace.scope import Scope


@Check("prefixes", "config", applies=lambda scope: bool(scope.inventory.declared(WrongPrefix)))
def check_prefixes(scope: Scope) -> Iterator[Finding]:
    """Files refer to the install by its real folder."""
    for wrong in scope.inventory.declared(WrongPrefix):
        state = read_state(wrong.source)
        if found := re.search(wrong.pattern.encode(), state.data):
            line = state.data.count(b"\n", 0, found.start()) + 1
            said = found[0].decode(errors="replace")
            message = f"{scope.show(wrong.source)} refers to {said} at line {line}, but the folder is {wrong.right}."
            yield FindingWith(guard.REFERENCE_DANGLING, message, wrong.source, state=state, line=line, evidence=wrong)
