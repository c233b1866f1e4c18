import click

from healthd.app.history import timestamp
from healthd.app.times import seconds_in
from healthd.app.workspaces import pause
from healthd.cli.common import open_session, show

_LONGEST = 365 * 86400


def _seconds(duration: str) -> float:
    seconds = seconds_in(duration)
    if seconds is None or not 0 < seconds <= _LONGEST:
        raise click.BadParameter(f"{duration!r} is not a time of up to a year, such as 90s, 15m, 1h30m or 2d.")
    return seconds


@click.command("pause")
@click.argument("duration", default="1h")
def command(duration: str) -> None:
    """Keep checking, but make no automatic repair here for a while.

    An hour by default. A bare number is seconds.

    \b
    Examples:
      healthd pause
      healthd pause 15m
    """
    seconds, session = _seconds(duration), open_session(lenient=True)
    until = pause(session, seconds)
    text = f"Automatic repairs in {session.root} are paused for {duration}. `healthd resume` ends that."
    show({"workspace": str(session.root), "paused_until": timestamp(until)}, text)
