import click

from healthd.app.workspaces import forget, home_of
from healthd.cli.common import folder_argument, open_session
from healthd.cli.render import show_changes


@click.command("forget")
@folder_argument
@click.option("--purge", is_flag=True, help="Also delete its versions, journal and backups.")
def command(folder: str | None, purge: bool) -> None:
    """Unregister a workspace, and take out what healthd put there.

    \b
    Examples:
      healthd forget
      healthd forget ~/old-project --purge
    """
    session = open_session(folder, lenient=True)
    actions = forget(session, with_history=purge)
    kept = "Its history is deleted." if purge else "Its history is kept; --purge deletes it."
    if home_of(session):
        copies = ", from new copies" if purge else ""
        kept += f" The daemon still guards the agents' own files there{copies}, unless it runs with --no-home."
        gone = "is no longer a workspace"
    else:
        gone = "is no longer guarded"
    show_changes(session.root, actions, f"{session.root} {gone}. {kept}")
