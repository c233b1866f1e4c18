"""Take out all that `setup` puts in, whichever command put it there. The history stays."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from healthd.agents.base import Agent
from healthd.app import memory_protect
from healthd.app.guard import Guard
from healthd.app.integrate import integrate_in, integrations
from healthd.app.session import Session
from healthd.app.setup import Outcome, failure
from healthd.app.workspaces import put_back_home_edits, take_out
from healthd.errors import HealthdError
from healthd.integrate import planning, service
from healthd.integrate.agents import Integrator
from healthd.memory.backlog import queued_from
from healthd.model.wording import listed
from healthd.probes.files import is_folder
from healthd.recovery.settling import remove_empty
from healthd.recovery.writing import new_change_set
from healthd.store import Store
from healthd.workspace.scope import HOME_KEY


def remove(store: Store, *, with_service: bool) -> tuple[Outcome, list[Path]]:
    """Also returns the workspaces that were registered. The steps are those of `setup`, backwards."""
    home, roots = Guard(store, None, lenient=True), store.registry.registered()
    outcome, change_set = Outcome(), new_change_set()
    store.registry.take_up_projects(False)
    if with_service:
        with _step(outcome, "Uninstall the service."):
            uninstalled = service.uninstall(home.scope, change_set)
            outcome.actions += uninstalled.actions
            outcome.notes += uninstalled.notes[1:]
    with _step(outcome, "Put back what safe mode set aside."):
        home.examine(slow=False)
        outcome.actions += put_back_home_edits(home.scope)
    ready: dict[str, Agent] = {}
    for agent in reversed(integrations().values()):
        with _step(outcome, f"Take healthd out of {agent.title}."):
            Integrator(home.scope, agent, home.runner.findings(), change_set, remove=True).prepare_removal()
            ready[agent.name] = agent
    outcome.actions += memory_protect.unprotect_all(home.scope, change_set, agents=ready)
    for agent in ready.values():
        with _step(outcome, f"Take healthd out of {agent.title}."):
            plan = planning.Plan(home.scope, agent, remove=True)
            if plan.changes or plan.record.folders is not None:
                actions, notes = integrate_in(home, agent, remove=True, change_set=change_set)
                outcome.actions += actions
                outcome.notes += notes
            if left := plan.out_of_reach():
                example = "".join(f", such as {name}," for name in agent.path_variables[:1])
                advice = f"Set the variables that move its files{example} as they were at setup, and run this again."
                raise HealthdError("moved", f"It is still in {listed(list(map(home.scope.show, left)))}. {advice}")
    integrated = [key for key, _, _ in store.notes.everywhere(planning.TOPIC) if key != HOME_KEY]
    for root in dict.fromkeys([*roots, *integrated]):
        with _step(outcome, f"Take healthd out of {root}."):
            if is_folder(root):
                outcome.actions += take_out(Session(root, home=False, lenient=True, store=store))
        if root in roots:
            store.registry.unregister(root)
    # Several steps may have shared a folder that one of them made.
    made = (one.created for one in store.journal.in_scope(HOME_KEY) if one.remedy in ("integrate", "service"))
    remove_empty(sorted({folder for folders in made for folder in folders if os.path.realpath(folder) == folder}))
    for key in (HOME_KEY, *roots):
        if count := queued_from(store.home, key):
            where = "" if key == HOME_KEY else f" in {key}"
            outcome.notes.append(
                f"Memory writes are still queued ({count:,}). `healthd memory sync`{where} sends them."
            )
    store.status_files.poke(HOME_KEY)
    return outcome, roots


@contextlib.contextmanager
def _step(outcome: Outcome, summary: str) -> Iterator[None]:
    try:
        yield
    except HealthdError as error:
        outcome.actions.append(failure(summary, error))
