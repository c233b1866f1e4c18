"""State that was saved elsewhere is reported until it is back."""

from collections.abc import Iterator

from healthd.checks import Check
from healthd.checks.writability import check_writability
from healthd.model import Finding, FindingWith, Role
from healthd.model.codes import state_redirect as codes
from healthd.probes.files import exists, nearest_folder, read_state
from healthd.state_redirect.redirects import can_write, redirects
from healthd.system.folders import spares_for_agents
from healthd.workspace.scope import Scope


@Check("elsewhere", "state", applies=lambda scope: bool(scope.inventory.of_role(Role.STATE)), after_change=True)
def check_elsewhere(scope: Scope) -> Iterator[Finding]:
    """No session state is waiting in another location."""
    for one in redirects(scope):
        shown, beside = scope.show(one.path), one.beside(read_state(one.file))
        if exists(beside):
            message = f"What was saved elsewhere does not fit with {shown}. It is kept as {scope.show(beside)}."
            yield Finding(codes.DIVERGED, message, beside)
        elif one.is_waiting(scope):
            code, where = (codes.MEMORY_ONLY, "memory only, at") if one.spare.in_memory else (codes.ELSEWHERE, "")
            message = f"The latest state of {shown} is in {f'{where} {one.file}'.strip()}."
            yield FindingWith(code, message, one.path, state=read_state(one.path), evidence=one)
        else:
            one.drop_if_spent(scope)
    if not any(can_write(nearest_folder(spare.path)) for spare in spares_for_agents(scope.store.home)):
        for blocked in check_writability.run(scope):
            yield Finding(codes.PERSISTENCE_OFF, f"{blocked.message} Nor can any other place.", blocked.path)
