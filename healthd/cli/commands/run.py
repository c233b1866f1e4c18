import logging

import click

from healthd.cli import COULD_NOT_RUN
from healthd.cli.common import FOLDER, covers_home, emit_json, start_folder, wants_json
from healthd.daemon.logs import goes_to_journal, start_logging
from healthd.daemon.process import run_daemon
from healthd.errors import describe


@click.command("run")
@click.argument("folders", metavar="[DIR]...", nargs=-1, type=FOLDER)
@click.option("--verbose", "-v", is_flag=True, help="Log more.")
def command(folders: tuple[str, ...], verbose: bool) -> int:
    """Run the daemon in the foreground.

    It guards the named workspaces, or else the one it is started in, and all registered ones.

    \b
    Examples:
      healthd run &
      healthd run ~/shop ~/blog
    """
    start_logging(verbose)
    try:
        run_daemon([start_folder(folder) for folder in folders], start_folder(), home=covers_home())
    except Exception as error:
        if wants_json() or not goes_to_journal():
            raise
        # The journal files a plain line as info.
        logging.getLogger(__name__).error("%s", describe(error), exc_info=verbose)
        return COULD_NOT_RUN
    if wants_json():
        emit_json({"running": False})
    return 0
