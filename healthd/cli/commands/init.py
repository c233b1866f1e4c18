import click

from healthd.app.diagnose import diagnose
from healthd.app.workspaces import register
from healthd.cli.options import FOLDER, common_options, open_session, wants_json
from healthd.cli.output import say
from healthd.cli.render import show_report


@click.command("init")
@click.argument("folder", metavar="[DIR]", required=False, type=FOLDER)
@common_options
def command(folder: str | None) -> None:
    """Register a workspace, so that the daemon guards it.

    \b
    Examples:
      healthd init
    """
    session = open_session(folder)
    register(session)
    show_report(diagnose(session))
    if not wants_json():
        running = session.store.board.daemon() is not None
        say("\nRegistered. " + ("The daemon guards it now." if running else "Start the daemon with `healthd run`."))
