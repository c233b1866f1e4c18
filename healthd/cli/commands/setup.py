import re
import shlex
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from healthd.app import setup
from healthd.app.status import daemons_elsewhere
from healthd.cli import COULD_NOT_RUN
from healthd.cli.common import can_ask, covers_home, emit_json, say, start_folder, wants_json
from healthd.cli.paths import shown_path
from healthd.cli.screen import COLUMNS
from healthd.errors import HealthdError
from healthd.model.groups import group_findings
from healthd.model.report import Action, Report
from healthd.model.wording import counted, listed
from healthd.redact import mask, printable
from healthd.store import Store

_LISTED, _NAMED = 8, 20
_NEEDS_YES = "Nothing was changed. Without a terminal, add --yes to carry out the plan."


@click.command("setup")
@click.option("--yes", "-y", is_flag=True, help="Carry out the plan without asking.")
@click.option("--no-service", is_flag=True, help="Leave the service alone. Start the daemon with `healthd run`.")
@click.option("--remove", is_flag=True, help="Take healthd out of every agent and project. The history is kept.")
def command(yes: bool, no_service: bool, remove: bool) -> int:
    """Guard every installed agent, and the projects that they list.

    It shows its plan and asks once. It then registers the projects, adds healthd to each agent, puts a proxy that
    queues writes before their memory servers, and installs the service. Only your own files are changed, none that
    teammates share. From then on the daemon registers each project that an agent starts to work in, as untrusted,
    unless you have told it to forget that one. Run it again after you install another agent.

    Exits 1 if a step failed, and 3 if the plan was not agreed to.

    \b
    Examples:
      healthd setup
      healthd setup --yes --no-service
      healthd setup --remove
    """
    if not covers_home():
        raise click.UsageError("The agents are found in the home, so this cannot take --no-home.")
    store, asks = Store(), can_ask() and not wants_json() and not yes
    store.db.use_much_memory()
    if remove:
        return _remove(store, asks=asks, with_service=not no_service)
    plan = setup.make_plan(store, start_folder(), with_service=not no_service)
    if not wants_json():
        _show_plan(plan)
    if plan.has_work and not yes:
        if wants_json():
            error = {"code": "needs_consent", "message": _NEEDS_YES}
            emit_json({**_facts(plan, setup.Outcome(plan.failures, plan.not_guarded)), "error": error})
            return COULD_NOT_RUN
        _show_list("It will not guard:", plan.not_guarded)
        _show_failures(plan.failures, "It cannot")
        if not asks:
            raise HealthdError("needs_consent", _NEEDS_YES)
        _confirm()
    outcome = setup.carry_out(plan)
    if wants_json():
        emit_json(_facts(plan, outcome))
    else:
        _show_outcome(plan, outcome, store)
    return int(bool(_failed(outcome.actions)))


def _confirm() -> None:
    if not click.confirm("\nGo ahead?", default=True, err=True):
        raise HealthdError("needs_consent", "Nothing was changed.")


def _remove(store: Store, *, asks: bool, with_service: bool) -> int:
    from healthd.app.setup_removal import remove

    if asks:
        stops = ", and uninstalls the service" * with_service
        projects = counted(len(store.registry.registered()), "project")
        say(f"This takes healthd out of every agent and of {projects}{stops}. The history is kept.")
        _confirm()
    outcome, roots = remove(store, with_service=with_service)
    failed = _failed(outcome.actions)
    if wants_json():
        actions = [action.model_dump() for action in outcome.actions]
        emit_json({"workspaces": [{"path": str(one)} for one in roots], "actions": actions, "notes": outcome.notes})
        return int(bool(failed))
    files = {action.path for action in outcome.actions if action.outcome == "applied"}
    if files or roots:
        unregistered = f", and unregistered {counted(len(roots), 'project')}" if roots else ""
        say(f"Took healthd out of {counted(len(files), 'file')}{unregistered}.")
    elif not failed:
        say("healthd is in no agent, and no project is registered.")
    _show_failures(failed, "Could not")
    for note in outcome.notes:
        _say_wrapped(note, "yellow")
    say(f"The history is kept in {shown_path(store.home)}.")
    return int(bool(failed))


def _facts(plan: setup.Plan, outcome: setup.Outcome) -> dict[str, Any]:
    return {
        "agents": [agent.name for agent in plan.agents],
        "plan": {
            "register": list(map(str, plan.projects)),
            "integrate": [agent.name for agent, _ in plan.integrations],
            "protect": [one.server.name for one in plan.memories],
            "service": plan.service and str(plan.service),
        },
        "workspaces": [{"path": one.workspace, "files": one.files} for one in outcome.reports[1:]],
        "actions": [action.model_dump() for action in outcome.actions],
        "not_guarded": list(map(mask, outcome.not_guarded)),
        "notes": list(map(mask, outcome.notes)),
    }


def _show_plan(plan: setup.Plan) -> None:
    found = _joined(agent.title for agent in plan.agents)
    _say_wrapped(f"Found {found}." if found else "Found no agent. Its files will be guarded once you install one.")
    if not plan.has_work:
        say("Everything that can be set up is set up already.")
        return
    say("\nhealthd will:", bold=True)
    _say_item("keep copies of the agents' settings, skills and memory in your home;")
    if plan.projects:
        _say_item(f"guard {counted(len(plan.projects), 'project')}, and those that an agent works in later:")
        _show_some(list(map(shown_path, plan.projects)), "      ", "--json")
    else:
        _say_item("guard each project that an agent works in from now on;")
    for agent, paths in plan.integrations:
        edited = [shown_path(path) for path in paths if path.exists()]
        new = [counted(len(paths) - len(edited), "new file")] if len(paths) > len(edited) else []
        _say_item(f"add itself to {agent.title}, in {_joined([*edited, *new])};")
    if names := dict.fromkeys(f"`{one.server.name}`" for one in plan.memories):
        servers = "servers" if len(names) > 1 else "server"
        _say_item(f"put a proxy before the memory {servers} {_joined(names)}, to queue writes in an outage;")
    if plan.service:
        _say_item(f"run as a service, from {shown_path(plan.service)};")
    _say_item("back up each file first. `healthd setup --remove` takes it all out again.")


def _show_outcome(plan: setup.Plan, outcome: setup.Outcome, store: Store) -> None:
    home, *projects = outcome.reports
    say("\nGuarded:", bold=True)
    troubled = [one for one in outcome.reports if one.status != "healthy"]
    say(f"  {_row(home, 'your home')}")
    ordered = sorted(projects, key=lambda one: (-one.exit_status, -one.files))
    _show_some([_row(one, shown_path(Path(one.workspace))) for one in ordered], "  ", "`healthd status`")
    applied = [action for action in outcome.actions if action.outcome == "applied"]
    paths = {action.path for action in applied if action.remedy == "integrate"}
    if joined := _joined(one.title for one, files in plan.integrations if paths.intersection(map(str, files))):
        _say_wrapped(f"\nhealthd is now in {joined}, from the next session on.", "green")
    if count := sum(action.remedy == "memory-protect" for action in applied):
        say(f"Memory writes now go through the proxy ({counted(count, 'MCP server')}).", "green")
    if outcome.notes:
        say("\nGood to know:", bold=True)
    for note in outcome.notes:
        _say_item(note)
    _show_list("Not guarded:", outcome.not_guarded)
    _show_failures(_failed(outcome.actions), "Could not")
    if store.status_files.daemon() is None and not outcome.has_started_service:
        nobody = "No daemon is running, so nothing is repaired or copied by itself. Start one with `healthd run`."
        _say_wrapped(f"\n{' '.join(daemons_elsewhere(store)) or nobody}", "yellow")
    elif not troubled:
        say("\nNext: `healthd status` shows how everything is, and `healthd ui` opens the page.")
    if troubled:
        gravest = group_findings(finding for one in troubled for finding in one.findings)[0]
        where = "--all" if troubled[1:] else shlex.quote(troubled[0].workspace)
        _say_wrapped(f"\nSomething needs a look. {gravest.message}", "yellow")
        say(f"  $ healthd diagnose {printable(where)}")


def _row(report: Report, name: str) -> str:
    files = f"{counted(report.files, 'file')} ({', '.join(report.layouts)})" if report.files else "no agent's files yet"
    return f"{name}: {files}{'' if report.status == 'healthy' else f', {report.status}'}"


def _failed(actions: list[Action]) -> list[Action]:
    return [action for action in actions if action.outcome == "failed"]


def _show_failures(failures: list[Action], opening: str) -> None:
    for one in failures:
        _say_wrapped(f"\n{opening} {one.summary[:1].lower()}{one.summary[1:]} {one.reason}", "red")


def _show_list(title: str, sentences: list[str]) -> None:
    if sentences:
        say(f"\n{title}", "yellow", bold=True)
    for sentence in sentences[:_LISTED]:
        _say_item(sentence)
    if sentences[_LISTED:]:
        say(f"  ... and {len(sentences) - _LISTED:,} more; --json lists them all.")


def _show_some(lines: list[str], indent: str, lister: str) -> None:
    for line in lines[:_LISTED]:
        say(indent + printable(line))
    if lines[_LISTED:]:
        say(f"{indent}... and {len(lines) - _LISTED:,} more; {lister} lists them all.")


def _say_item(text: str) -> None:
    _say_wrapped(text, first="  - ", later="    ")


def _say_wrapped(text: str, colour: str | None = None, first: str = "", later: str = "") -> None:
    """A command stays on one line, so that it can be copied."""
    glued = re.sub(r"`.*?`", lambda found: found[0].replace(" ", "\0"), printable(mask(text.lstrip("\n"))))
    wrapper = textwrap.TextWrapper(COLUMNS, first, later, break_long_words=False, break_on_hyphens=False)
    say("\n" * text.startswith("\n") + wrapper.fill(glued).replace("\0", " "), colour)


def _joined(words: Iterable[str]) -> str:
    return listed(list(words), _NAMED)
