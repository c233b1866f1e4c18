from pathlib import Path

import click

from healthd.cli.common import covers_home, start_folder


@click.command("mcp")
def command() -> None:
    """Serve healthd's tools to an agent, over MCP on standard input and output.

    The tools are diagnose, recover, fallback, diff, restore, resolve, consult, triage and attempt. They reach this
    workspace and the agents' files in the home. Every restore, and each repair that needs consent, is put to you
    through the client, and is never made on a model's word. Where the client cannot ask, you get the command to run.

    \b
    Examples:
      healthd integrate AGENT      adds this server to the agent
      healthd mcp -C ~/shop
    """
    from healthd.mcp_server.server import Place, build

    start = start_folder()
    # A client with no project open leaves a variable such as ${workspaceFolder} as it is.
    if start.name.startswith("${") and not start.exists():
        start = Path.cwd()
    build(Place(start, covers_home())).run()
