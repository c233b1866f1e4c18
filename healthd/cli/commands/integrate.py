import click

from healthd.app.integrate import integrate, integrations
from healthd.cli.common import emit_json, open_session, say, wants_json
from healthd.model.wording import as_done


@click.command("integrate")
@click.argument("agent", type=click.Choice(list(integrations()), case_sensitive=False))
@click.option("--project", is_flag=True, help="Write to this workspace's files, which teammates share.")
@click.option("--remove", is_flag=True, help="Take out what it put in.")
def command(agent: str, project: bool, remove: bool) -> None:
    """Give an agent /diagnose, /recover and /fallback, the hooks and the MCP server.

    The agent is also made to ask before `recover --yes`, `trust` and `accept`. It writes to your own
    settings unless given --project, keeps all else in those files, and can be repeated.

    \b
    Examples:
      healthd integrate AGENT
      healthd integrate AGENT --project
      healthd integrate AGENT --remove
    """
    session = open_session(lenient=True)
    actions, notes = integrate(session, agent, project=project, remove=remove)
    if wants_json():
        done = [action.model_dump() for action in actions]
        emit_json({"workspace": str(session.root), "agent": agent, "actions": done, "notes": notes})
        return
    for action in actions:
        say(f"Done: {as_done(action.summary)}", "green")
    title, where = integrations()[agent].title, f"in {session.root}" if project else "for this user"
    if remove:
        say(f"healthd {'is out of' if actions else 'was not in'} {title} {where}.")
    else:
        state = f"is now in {title} {where}. It takes effect in the next session"
        say(f"healthd {state if actions else f'is already in {title} {where}'}.")
    for note in notes:
        say(note, "yellow")
