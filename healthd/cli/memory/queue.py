"""`healthd memory queue`."""

import click

from healthd.cli.memory import server_option, show_sync
from healthd.cli.options import open_session, place_options, wants_json
from healthd.cli.output import counted, emit_json, say
from healthd.redact import printable


@click.group("queue")
@place_options
def queue() -> None:
    """Inspect the writes that wait, were held back, or are in doubt.

    \b
    Examples:
      healthd memory queue list
    """


@queue.command("list")
@server_option
def _list(server: str) -> None:
    """List the queued, held and flagged writes.

    \b
    Examples:
      healthd memory queue list --json
    """
    from healthd.app.memory import entries

    found = entries(open_session(lenient=True), server)
    if wants_json():
        emit_json({"entries": found})
        return
    for one in found:
        say(
            printable(
                f"{one['id']}  {one['state']}  {one['at']}  {one['server']}  {one['tool'] or 'add'}: {one['summary']}"
            )
        )
        if one["reason"]:
            say(f"  {printable(one['reason'])}", "yellow")
    if not found:
        say("The queue is empty.")


@queue.command("retry")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--to", metavar="NAME", default="", help="Move the writes, waiting ones too, to this other server.")
@server_option
def _retry(ids: tuple[str, ...], to: str, server: str) -> int:
    """Send held writes after all, even if their target has changed. By default all of them.

    \b
    Examples:
      healthd memory queue retry 3fa29c01b7de
    """
    from healthd.app.memory import retry, sync

    if to and not (ids or server):
        raise click.UsageError("With --to, name the entries, or the --server that they wait for.")
    session = open_session()
    retried = retry(session, ids, server, to)
    return show_sync({**sync(session, to or server, imports=False), "retried": retried})


@queue.command("drop")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Drop every held write, and clear every flag.")
@server_option
def _drop(ids: tuple[str, ...], everything: bool, server: str) -> None:
    """Give up writes for good. This cannot be undone.

    \b
    Examples:
      healthd memory queue drop 3fa29c01b7de
    """
    from healthd.app.memory import drop

    if bool(ids) == everything:
        raise click.UsageError("Name the entries, or give --all.")
    dropped = drop(open_session(lenient=True), ids, server)
    if wants_json():
        emit_json({"dropped": dropped})
    else:
        say(f"Dropped {counted(dropped, 'write')}.")
