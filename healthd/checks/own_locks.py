"""healthd takes an agent's lock for an instant. A crash in that instant leaves it behind."""

from collections.abc import Iterator
from pathlib import Path

from healthd.checks import Check
from healthd.model import Finding, FindingWith
from healthd.model.codes.agents import OWN_LOCK_LEFT
from healthd.system.locks import is_held, lock_for
from healthd.workspace.agent_locks import TOPIC, is_ours
from healthd.workspace.scope import Scope


@Check(
    "own-locks",
    "config",
    applies=lambda scope: scope.is_home and any(one.traits.lock for one in scope.inventory.resources.values()),
)
def check_own_locks(scope: Scope) -> Iterator[Finding]:
    """healthd has left none of the agents' locks behind."""
    for name, note in scope.store.notes.on(scope.key, TOPIC).items():
        lock, target = Path(name), Path(note["target"])
        if not is_held(lock_for(scope.store.home, target)) and is_ours(lock, note):
            message = f"healthd was stopped while it held {scope.show(lock)}."
            yield FindingWith(OWN_LOCK_LEFT, message, lock, evidence=target)
