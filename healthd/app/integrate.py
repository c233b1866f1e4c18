"""Put healthd into an agent, or take it out."""

from healthd.agents import all_agents
from healthd.agents.base import Agent
from healthd.app.guard import Guard
from healthd.app.hook_files import HookFiles
from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.integrate.agents import Integrator
from healthd.integrate.planning import TOPIC
from healthd.model.report import Action
from healthd.recovery.settling import settle_all
from healthd.system import places


def integrations() -> dict[str, Agent]:
    """The agents that have one."""
    return {agent.name: agent for agent in all_agents() if agent.integration}


def integrate(session: Session, agent: str, *, project: bool, remove: bool) -> tuple[list[Action], list[str]]:
    """What was changed, and what the user should know."""
    if project and str(session.root) == places.user_home():
        raise HealthdError("usage", "The home is not a project. Leave out --project, or go to the project's folder.")
    guard = session.workspace if project else Guard(session.store, None, lenient=True)
    return integrate_in(guard, integrations()[agent], remove=remove)


def integrate_in(
    guard: Guard, agent: Agent, *, remove: bool = False, change_set: str = ""
) -> tuple[list[Action], list[str]]:
    settle_all(guard.scope.store)
    guard.examine(slow=False)
    integrator = Integrator(guard.scope, agent, guard.runner.findings(), change_set, remove=remove)
    try:
        integrator.run()
    finally:
        # The new bytes become the last good copies now, while the journal still explains them.
        guard.examine(slow=False)
        guard.scope.store.status_files.poke(guard.scope.key)
    return integrator.actions, integrator.notes


def take_out_of_project(session: Session) -> list[Action]:
    """Remove each `--project` integration that this healthd made. One that cannot be removed is a failed action."""
    actions: list[Action] = []
    for agent in sorted(session.store.notes.on(session.root, TOPIC).keys() & integrations().keys()):
        try:
            actions += integrate(session, agent, project=True, remove=True)[0]
        except HealthdError as error:
            summary = f"Take healthd out of {integrations()[agent].title} here."
            actions.append(Action(remedy="integrate", outcome="failed", path=None, summary=summary, reason=str(error)))
    HookFiles(str(session.store.home)).forget(str(session.root))
    return actions
