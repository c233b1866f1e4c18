import click

from healthd.app.guard import Guard
from healthd.cli.common import emit_json, say, wants_json
from healthd.cli.render import show_actions
from healthd.integrate import service
from healthd.store import Store


@click.group("service")
def command() -> None:
    """Run the daemon as a service of systemd or launchd.

    \b
    Examples:
      healthd service install
      healthd service uninstall
    """


@command.command("install")
def install() -> None:
    """Write the service, and start it.

    It gets this shell's PATH, and the variables that move healthd's or an agent's files. Run this again
    after one of them changes.

    \b
    Examples:
      healthd service install
      HEALTHD_HOME=/srv/healthd healthd service install
    """
    _show(service.install(Guard(Store(), None).scope))


@command.command("uninstall")
def uninstall() -> None:
    """Stop the service, and remove it. History and settings stay.

    \b
    Examples:
      healthd service uninstall
    """
    _show(service.uninstall(Guard(Store(), None, lenient=True).scope))


def _show(outcome: service.Outcome) -> None:
    if wants_json():
        actions = [action.model_dump() for action in outcome.actions]
        emit_json({**vars(outcome), "path": str(outcome.path), "actions": actions})
        return
    show_actions(outcome.actions)
    for note in outcome.notes:
        say(note)
