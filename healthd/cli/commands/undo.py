import click

from healthd.app.undo import undo
from healthd.cli.common import ID, open_session, verbose_option
from healthd.cli.render import show_changes


@click.command("undo")
@click.argument("number", metavar="[ID]", required=False, type=ID)
@click.option("--force", is_flag=True, help="Replace the file even if it has been edited since.")
@verbose_option
def command(number: int | None, force: bool) -> None:
    """Take back a repair, by default the latest.

    With no ID, changes that were made as one act, such as an `integrate`, go back together. An undone repair is not
    made again.

    \b
    Examples:
      healthd undo
      healthd undo 41
    """
    session = open_session(lenient=True)
    show_changes(session.root, undo(session, number, force=force))
