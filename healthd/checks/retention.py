"""Sessions that their agent is about to delete."""

from collections.abc import Iterable

from healthd.checks import Check
from healthd.layouts.retention import Retention
from healthd.model import Finding
from healthd.probes.files import is_folder
from healthd.workspace.scope import Scope


def _applies(scope: Scope) -> bool:
    return any(is_folder(one.sessions.folder) for one in scope.inventory.declared(Retention))


@Check("retention", "workspace", applies=_applies, interval=300, after_change=True, slow=True)
def check_retention(scope: Scope) -> Iterable[Finding]:
    """No session is within a week of its deletion by a default that nobody chose."""
    from healthd.workspace.retention import expiry_findings

    return expiry_findings(scope)
