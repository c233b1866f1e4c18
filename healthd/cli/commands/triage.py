import click

from healthd.app.triage import triage
from healthd.cli.common import open_session
from healthd.cli.triage_io import policy_option, read_text, show


@click.command("triage")
@click.option("--command", "failed", metavar="CMD", help="The command or MCP tool that failed.")
@policy_option
def command(failed: str | None, policy: str | None) -> None:
    """Classify an error, and say what to do about it.

    The error text comes on standard input. With --command, each call counts as one more failure of that command.

    \b
    Examples:
      npm run build 2>&1 | healthd triage --command "npm run build"
      healthd triage --json < build.log
    """
    text = read_text()
    show(triage(open_session(), text, failed, policy=policy))
