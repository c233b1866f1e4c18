import click

from healthd.app.workspaces import pause
from healthd.cli.common import open_session, show


@click.command("resume")
def command() -> None:
    """End a pause.

    \b
    Examples:
      healthd resume
    """
    session = open_session(lenient=True)
    pause(session, 0)
    show({"workspace": str(session.root), "paused_until": None}, f"Automatic repairs in {session.root} are on.")
