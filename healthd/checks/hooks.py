"""Hooks' scripts and commands parse."""

from collections.abc import Iterable

from healthd.checks import Check
from healthd.layouts.declarations import Reference
from healthd.model import Finding
from healthd.workspace.scope import Scope


def _code_of_hooks(scope: Scope) -> list[Reference]:
    return [one for one in scope.inventory.declared(Reference) if one.is_run or one.interpreter]


@Check("hooks", "resources", applies=lambda scope: bool(_code_of_hooks(scope)), timeout=60, slow=True)
def check_hooks(scope: Scope) -> Iterable[Finding]:
    """Hooks' shell, Python and Node scripts parse, and their `#!` lines can work. None is run."""
    from healthd.servers.hooks import hook_findings

    return hook_findings(scope, _code_of_hooks(scope))
