"""Guard every agent of this user and its projects. The plan changes nothing, and each step of it fails alone."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from healthd.agents import all_agents
from healthd.agents.base import Agent
from healthd.app import memory_protect
from healthd.app.guard import Guard
from healthd.app.integrate import integrate_in
from healthd.app.whereabouts import look_for_registered
from healthd.errors import HealthdError, describe
from healthd.integrate import planning, service
from healthd.layouts.survey import Survey
from healthd.memory.servers import Server, configured
from healthd.model import Role
from healthd.model.report import Action, Report
from healthd.probes.files import exists, is_folder
from healthd.recovery.writing import new_change_set
from healthd.store import Store
from healthd.system import progress
from healthd.workspace.discovery import find_root
from healthd.workspace.listed_projects import Roots, own_folders, project_lists, read
from healthd.workspace.scope import Scope

_REFUSED = "Run this again once healthd can be added to that agent."
_SILENT = "It does not answer, and may want a sign-in, which the proxy cannot do. Run this again once it answers."


class Integration(NamedTuple):
    agent: Agent
    paths: list[Path]
    """The files that it would change."""


class Memory(NamedTuple):
    scope: Scope
    server: Server


@dataclass
class Plan:
    home: Guard
    agents: list[Agent]
    """Those that are installed."""
    projects: list[Path] = field(default_factory=list)
    """Those that are to be registered."""
    integrations: list[Integration] = field(default_factory=list)
    memories: list[Memory] = field(default_factory=list)
    service: Path | None = None
    """The file of the service, if that is to be installed or started."""
    not_guarded: list[str] = field(default_factory=list)
    """A sentence for each thing that it leaves out."""
    failures: list[Action] = field(default_factory=list)
    """Steps that cannot be taken until the user has mended something."""
    refused: set[str] = field(default_factory=set)
    """The agents that healthd could not be added to. Their files are not changed for the proxy either."""

    @property
    def has_work(self) -> bool:
        steps = (self.projects, self.integrations, self.memories, self.service)
        return any(steps) or not self.home.scope.store.registry.takes_up_projects


@dataclass
class Outcome:
    actions: list[Action] = field(default_factory=list)
    not_guarded: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What the user should know, or do next."""
    reports: list[Report] = field(default_factory=list)
    """The home's, and then each workspace's."""
    has_started_service: bool = False


def failure(summary: str, error: Exception) -> Action:
    return Action(remedy="setup", outcome="failed", path=None, summary=summary, reason=describe(error))


def make_plan(store: Store, start: Path, *, with_service: bool) -> Plan:
    look_for_registered(store)
    home = Guard(store, None)
    plan = Plan(home, [agent for agent in all_agents() if _is_installed(agent, home.scope)])
    _plan_projects(plan, start)
    _plan_integrations(plan)
    _plan_memories(plan)
    if with_service:
        try:
            plan.service = service.to_do(home.scope)
        except HealthdError as error:
            plan.failures.append(failure("Install the service.", error))
    return plan


def carry_out(plan: Plan) -> Outcome:
    home, store = plan.home, plan.home.scope.store
    outcome, change_set = Outcome(list(plan.failures), list(plan.not_guarded)), new_change_set()
    for root in plan.projects:
        store.registry.register(root)
    store.registry.take_up_projects(True)
    for agent, _ in progress.each("Adding healthd to the agents", plan.integrations):
        try:
            actions, notes = integrate_in(home, agent, change_set=change_set)
        except HealthdError as error:
            actions, notes = [failure(f"Add healthd to {agent.title}.", error)], []
            plan.refused.add(agent.name)
        outcome.actions += actions
        outcome.notes += notes
    for scope, server in plan.memories:
        if server.config and server.config.agent in plan.refused:
            outcome.not_guarded.append(_unprotected(scope, server, _REFUSED))
            continue
        if memory_protect.may_want_sign_in(scope, server):
            outcome.not_guarded.append(_unprotected(scope, server, _SILENT))
            continue
        for action in memory_protect.reroute(scope, home.scope, server, False, change_set):
            if action.outcome == "failed":
                outcome.not_guarded.append(_unprotected(scope, server, action.reason or ""))
            else:
                outcome.actions.append(action)
    # Before the service starts, so that the two do not make the same first copies.
    outcome.reports = _first_copies(home)
    if plan.service:
        try:
            with progress.doing("Starting the service"):
                installed = service.install(home.scope, change_set)
        except HealthdError as error:
            outcome.actions.append(failure("Install the service.", error))
        else:
            outcome.actions += installed.actions
            outcome.notes += installed.notes
            outcome.has_started_service = installed.started
    store.status_files.poke(home.scope.key)
    return outcome


def _is_installed(agent: Agent, home: Scope) -> bool:
    """Instructions and skills do not show it, since agents share those."""
    if any(map(shutil.which, agent.programs)) or any(map(is_folder, own_folders(agent))):
        return True
    survey = Survey(home.root, home.settings, follows_references=False)
    if agent.home:
        agent.home(survey)
    return any(one.role is Role.CONFIG and exists(one.path) for one in survey.resources.values())


def _plan_projects(plan: Plan, start: Path) -> None:
    home = plan.home.scope
    roots, listed = Roots(home.store), set[str]()
    for agent, project_list in project_lists():
        folders, problem = read(project_list)
        listed.update(folders)
        if problem:
            where = f"The projects that {agent.title} lists in {home.show(project_list.path)}"
            plan.not_guarded.append(f"{where}, since that cannot be read: {problem.rstrip('.')}.")
    known = set(home.store.registry.registered())
    for root in sorted(set(filter(None, map(roots.of, listed))) - known):
        if roots.was_forgotten(root):
            plan.not_guarded.append(f"{home.show(root)}, which you had healthd forget. `healthd init` adds it again.")
        else:
            plan.projects.append(root)
    here = roots.of(str(start))
    if here is None or roots.was_forgotten(here) or {here, find_root(start, home.store)} & {*known, *plan.projects}:
        return
    if Guard(home.store, here, lenient=True).scope.inventory.resources:
        plan.not_guarded.append(f"{home.show(here)}, which no agent lists. `healthd init` adds it.")


def _plan_integrations(plan: Plan) -> None:
    for agent in plan.agents:
        try:
            changes = planning.Plan(plan.home.scope, agent, remove=False).changes
        except HealthdError as error:
            plan.failures.append(failure(f"Add healthd to {agent.title}.", error))
            plan.refused.add(agent.name)
        else:
            if changes:
                plan.integrations.append(Integration(agent, [change.path for change in changes]))


def _plan_memories(plan: Plan) -> None:
    home = plan.home.scope
    roots = [root for root in (*home.store.registry.registered(), *plan.projects) if is_folder(root)]
    for scope in (home, *(Guard(home.store, root, lenient=True).scope for root in roots if root != home.root)):
        # Settings that do not load may be the ones that exclude a server.
        for server in configured(scope) if scope.has_settings else ():
            if server.config and server.entry and not server.entry.is_proxied:
                if why := _REFUSED if server.config.agent in plan.refused else memory_protect.why_not(scope, server):
                    plan.not_guarded.append(_unprotected(scope, server, why))
                else:
                    plan.memories.append(Memory(scope, server))


def _unprotected(scope: Scope, server: Server, why: str) -> str:
    title = next(one.title for one in all_agents() if server.config and one.name == server.config.agent)
    where = "" if scope.is_home else f" of {scope.root}"
    return f"{title}'s writes to the memory server `{server.name}`{where}, in an outage. {why}"


def _first_copies(home: Guard) -> list[Report]:
    """In a workspace the slow checks are left to the daemon, since they may start an agent for each config."""
    store = home.scope.store
    home.examine()
    reports = [home.publish()]
    for root in progress.each("Copying the projects' files", store.registry.registered()):
        guard = Guard(store, root, lenient=True)
        guard.scope.home = home.scope
        guard.examine(slow=False)
        reports.append(guard.report())
    return reports
