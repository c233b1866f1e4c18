"""Install the daemon as the user's service, and take it out again."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from healthd.errors import HealthdError
from healthd.integrate.service_managers import Manager, this_systems_manager
from healthd.model.change import Change
from healthd.model.file_state import MISSING, FileState, Kind
from healthd.model.proposal import Proposal
from healthd.model.report import Action
from healthd.probes.files import read_state
from healthd.recovery.actions import action_of
from healthd.recovery.writing import new_change_set, write
from healthd.workspace.scope import Scope

_REMEDY = "service"


@dataclass
class Outcome:
    manager: str
    path: Path
    actions: list[Action]
    started: bool = False
    lingering: bool | None = None
    notes: list[str] = field(default_factory=list)
    """What the user should know, or do next."""


def install(home: Scope) -> Outcome:
    manager = this_systems_manager()
    actions = _make(home, _to_install(manager), "Write")
    outcome = Outcome(manager.name, manager.file, actions, lingering=manager.lingers())
    if not manager.is_running():
        outcome.notes.append(
            f"The service is installed, but was not started: {manager.name} is not running for this user. It starts "
            f"at the next login that has {manager.name}. Until then, or in a container, use `healthd run`."
        )
    else:
        _start(home, manager, outcome)
    if outcome.lingering is False:
        outcome.notes.append(
            "Lingering is off, so the service runs only while you are logged in. "
            "To keep it running, and start it at boot: `loginctl enable-linger`."
        )
    if not home.store.registry.registered():
        outcome.notes.append("No workspace is registered yet. Run `healthd init` in each one to guard.")
    return outcome


def uninstall(home: Scope) -> Outcome:
    manager = this_systems_manager()
    present = [path for path in (*manager.links, manager.file) if os.path.lexists(path)]
    is_running = bool(present) and manager.is_running()
    if is_running and manager.file in present:
        manager.stop()
    removals = [Change.replace_entry(path, read_state(path, follow=False), MISSING) for path in present]
    actions = _make(home, removals, "Remove")
    if is_running:
        manager.forget()
    note = f"The service is uninstalled. History stays in {home.store.home}." if present else "No service is installed."
    return Outcome(manager.name, manager.file, actions, notes=[note])


def _to_install(manager: Manager) -> Iterator[Change]:
    wanted, found = manager.content(), read_state(manager.file)
    if found.link == os.devnull:
        raise HealthdError("service_masked", "The service is masked. Run `systemctl --user unmask healthd` first.")
    if found.fingerprint != wanted.fingerprint:
        yield Change.write(manager.file, found, wanted.data)
    for link, target in manager.links.items():
        if os.path.realpath(link) != os.path.realpath(target):
            yield Change.replace_entry(link, read_state(link, follow=False), FileState(Kind.LINK, link=target))


def _start(home: Scope, manager: Manager, outcome: Outcome) -> None:
    daemon = home.store.board.daemon()
    if daemon is not None and not manager.is_active():
        outcome.notes.append(
            f"The service is installed, but was not started: a daemon is running already (pid {daemon.get('pid')}). "
            "Stop that one, then run `healthd service install` again."
        )
        return
    try:
        manager.start()
    except HealthdError as error:
        message = f"{manager.file} is written, but the service did not start. {error} See {manager.logs}."
        raise HealthdError(error.code, message) from None
    outcome.started = True
    outcome.notes.append(f"The service is running, and starts at each login. Its log is in {manager.logs}.")


def _make(home: Scope, changes: Iterable[Change], verb: str) -> list[Action]:
    change_set = new_change_set()
    proposals = (Proposal(_REMEDY, f"{verb} {home.show(change.path)}.", change=change) for change in changes)
    return [action_of(write(home, proposal, change_set=change_set)) for proposal in proposals]
