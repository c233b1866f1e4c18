import click

from healthd.app.restore import restore
from healthd.cli.common import ID, open_session
from healthd.cli.render import show_changes


@click.command("restore")
@click.argument("path", type=click.Path(readable=False))
@click.option("--version", "number", metavar="ID", type=ID, help="From `healthd history PATH`.")
@click.option("--force", is_flag=True, help="Replace the file even if it has been edited since.")
def command(path: str, number: int | None, force: bool) -> None:
    """Bring back a file's last good copy, or another version.

    \b
    Examples:
      healthd restore .mcp.json
      healthd restore .mcp.json --version 12
    """
    session = open_session(lenient=True)
    action = restore(session, path, number, force=force)
    show_changes(session.root, [action] if action else [], "" if action else f"{path} is that version already.")
