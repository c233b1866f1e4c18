import click

from healthd.app.workspaces import pause
from healthd.cli.options import common_options, open_session, wants_json
from healthd.cli.output import emit_json, say


@click.command("resume")
@common_options
def command() -> None:
    """End a pause.

    \b
    Examples:
      healthd resume
    """
    session = open_session(lenient=True)
    pause(session, 0)
    if wants_json():
        emit_json({"workspace": str(session.root), "paused_until": None})
    else:
        say(f"Automatic repairs in {session.root} are on.")
