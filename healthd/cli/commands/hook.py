import click

from healthd.agents import all_agents
from healthd.cli.common import say


@click.command("hook", context_settings={"ignore_unknown_options": True})
@click.argument("agent", metavar="|".join(agent.name for agent in all_agents() if agent.hooks.events), nargs=-1)
@click.option("--project", is_flag=True, help="This is a project's hook: leave loops to the user's own, if it runs.")
def command(agent: tuple[str, ...], project: bool) -> None:
    """Answer an agent's hook, whose event is on standard input.

    At session start it tells the model what is limited, and shows you what is critical, where the agent allows.
    After a tool call it says, once, what healthd has changed, and warns of a loop. Otherwise it prints nothing.
    It always exits 0. `healthd integrate` installs it.

    \b
    Examples:
      echo '{"hook_event_name": "SessionStart"}' | healthd hook AGENT
    """
    # `healthd.__main__` sends real calls to `healthd.hooks`, before the command line is even imported.
    say(click.get_current_context().get_help())
