import click

from healthd.cli.options import FOLDER, common_options, covers_home, start_folder, wants_json
from healthd.cli.output import emit_json
from healthd.daemon.logs import start_logging
from healthd.daemon.process import run_daemon


@click.command("run")
@click.argument("folders", metavar="[DIR]...", nargs=-1, type=FOLDER)
@click.option("--verbose", "-v", is_flag=True, help="Log more.")
@common_options
def command(folders: tuple[str, ...], verbose: bool) -> None:
    """Run the daemon in the foreground.

    It guards the named workspaces, or else the one it is started in, and all registered ones.

    \b
    Examples:
      healthd run &
      healthd run ~/shop ~/blog
    """
    start_logging(verbose)
    run_daemon([start_folder(folder) for folder in folders], start_folder(), home=covers_home())
    if wants_json():
        emit_json({"running": False})
