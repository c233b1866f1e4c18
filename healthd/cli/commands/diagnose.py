import contextlib
import signal
from collections.abc import Iterator

import click

from healthd.app.diagnose import diagnose, diagnose_all
from healthd.cli.common import emit_json, folder_argument, open_session, verbose_option, wants_json
from healthd.cli.render import show_report
from healthd.cli.screen import show_lines


@click.command("diagnose")
@folder_argument
@click.option("--all", "everywhere", is_flag=True, help="Also check every registered workspace.")
@click.option("--deep", is_flag=True, help="Also start or contact every trusted MCP server.")
@verbose_option
def command(folder: str | None, everywhere: bool, deep: bool) -> int:
    """Check everything, and say what to do about it.

    Nothing in the workspace is written. Exits 0 if healthy, 1 if degraded, 2 if critical.

    \b
    Examples:
      healthd diagnose
      healthd diagnose ~/shop --json
      healthd diagnose --deep
    """
    session = open_session(folder)
    with _interruptible() if deep else contextlib.nullcontext():
        if not everywhere:
            return show_report(diagnose(session, deep=deep))
        together, reports = diagnose_all(session, deep=deep)
    if wants_json():
        emit_json({**together.model_dump(), "workspaces": [report.model_dump() for report in reports]})
    else:
        from healthd.cli.overview import overview_lines

        show_lines(overview_lines(reports))
    return together.exit_status


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """These signals then unwind as Ctrl-C does, so that the servers which were started are ended."""
    before = {one: signal.signal(one, signal.default_int_handler) for one in (signal.SIGTERM, signal.SIGHUP)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
