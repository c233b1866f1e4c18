"""Install the daemon as the user's service, and take it out again."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from healthd.errors import HealthdError
from healthd.integrate.service_managers import UNIT, Manager, this_systems_manager
from healthd.model import MISSING, Change, FileState, Kind, Proposal
from healthd.model.report import Action
from healthd.probes.files import read_state
from healthd.probes.processes import daemons_holding
from healthd.recovery.actions import action_of
from healthd.recovery.settling import remove_empty
from healthd.recovery.writing import new_change_set, write
from healthd.store import DAEMON_LOCK
from healthd.system.platform import PLATFORM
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


def to_do(home: Scope) -> Path | None:
    """The service's file, if `install` would change it or start it. A system unit does the job too."""
    manager = this_systems_manager()
    if manager.system_unit():
        return None
    could_start = not manager.silence() and not manager.is_active() and home.store.status_files.daemon() is None
    return manager.file if any(_to_install(manager)) or could_start else None


def install(home: Scope, change_set: str = "") -> Outcome:
    manager = this_systems_manager()
    if unit := manager.system_unit():
        message = (
            f"The system unit {unit} runs this user's daemon already, so nothing was installed. Keep that unit, "
            f"or run `sudo systemctl disable --now {unit}` and install again."
        )
        raise HealthdError("service_conflict", message)
    actions = _make(home, _to_install(manager), "Write", change_set)
    outcome = Outcome(manager.name, manager.file, actions, lingering=manager.lingers())
    if silence := manager.silence():
        outcome.notes.append(
            f"The service is installed, but was not started: {manager.name} does not answer for this user. {silence} "
            f"It starts at the next login that has {manager.name}. Until then, or in a container, use `healthd run`."
        )
    else:
        _start(home, manager, outcome)
    if outcome.lingering is False:
        outcome.notes.append(
            "Lingering is off, so the service runs only while you are logged in. "
            "To keep it running, and start it at boot: `loginctl enable-linger`."
        )
    if not home.store.registry.registered() and not home.store.registry.takes_up_projects:
        outcome.notes.append("No workspace is registered yet. Run `healthd setup`, or `healthd init` in each one.")
    return outcome


def uninstall(home: Scope, change_set: str = "") -> Outcome:
    manager = this_systems_manager()
    present = [path for path in (*manager.links, manager.file) if os.path.lexists(path)]
    silence = manager.silence()
    if silence and any(PLATFORM.unit_of(one.pid) == UNIT for one in daemons_holding(DAEMON_LOCK)):
        message = f"The service is running and cannot be stopped from here, so it stays installed. {silence}"
        raise HealthdError("service_failed", f"{message} Run this in a login of the user's own.")
    # It may run on after its file was removed.
    must_stop = not silence and (manager.file in present or manager.is_active())
    if must_stop:
        manager.stop()
    removals = [Change.replace_entry(path, read_state(path, follow=False), MISSING) for path in present]
    actions = _make(home, removals, "Remove", change_set)
    remove_empty([str(link.parent) for link in manager.links if link in present])
    if present and not silence:
        manager.forget()
    notes = ["No service is installed."]
    if present or must_stop:
        notes = [f"The service is uninstalled. History stays in {home.store.home}."]
    if unit := manager.system_unit():
        notes.append(f"The system unit {unit} is still in use. To end that: `sudo systemctl disable --now {unit}`.")
    elif not must_stop and (daemon := home.store.status_files.daemon()) is not None:
        why = f"{manager.name} could not be asked to stop it. {silence}" if silence else "It was started by hand."
        notes.append(f"A daemon is still running (pid {daemon.get('pid')}). {why}")
    return Outcome(manager.name, manager.file, actions, notes=notes)


def _to_install(manager: Manager) -> Iterator[Change]:
    wanted, found = FileState(Kind.FILE, manager.content()), read_state(manager.file)
    if found.link == os.devnull:
        raise HealthdError("service_masked", "The service is masked. Run `systemctl --user unmask healthd` first.")
    if found.fingerprint != wanted.fingerprint:
        yield Change.write(manager.file, found, wanted.data)
    for link, target in manager.links.items():
        if os.path.realpath(link) != os.path.realpath(target):
            yield Change.replace_entry(link, read_state(link, follow=False), FileState(Kind.LINK, link=target))


def _start(home: Scope, manager: Manager, outcome: Outcome) -> None:
    daemon = home.store.status_files.daemon()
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


def _make(home: Scope, changes: Iterable[Change], verb: str, change_set: str) -> list[Action]:
    change_set = change_set or new_change_set()
    proposals = (Proposal(_REMEDY, f"{verb} {home.show(change.path)}.", change=change) for change in changes)
    return [action_of(write(home, proposal, change_set=change_set)) for proposal in proposals]
