import click

from healthd.app.fallback import enter_safe_mode, leave_safe_mode
from healthd.cli.common import folder_argument, open_session, verbose_option
from healthd.cli.render import show_report


@click.command("fallback")
@folder_argument
@click.option("--off", is_flag=True, help="Leave safe mode, and put back the edits that it set aside.")
@verbose_option
def command(folder: str | None, off: bool) -> int:
    """Enter safe mode: just make the agent start.

    Each required file that is missing or broken, each config that an agent refuses or drops, and each corrupt
    checklist or template gets a correction, its last good copy or a stand-in. Memory writes are queued,
    and other repairs pause.

    \b
    Examples:
      healthd fallback
      healthd fallback --off
    """
    return show_report((leave_safe_mode if off else enter_safe_mode)(open_session(folder)))
