import click

from healthd.app.diagnose import diagnose, diagnose_all
from healthd.cli.common import emit_json, folder_argument, open_session, say, wants_json
from healthd.cli.render import show_report


@click.command("diagnose")
@folder_argument
@click.option("--all", "everywhere", is_flag=True, help="Also check every registered workspace.")
def command(folder: str | None, everywhere: bool) -> int:
    """Check everything, and say what to do about it.

    Nothing in the workspace is written. Exits 0 if healthy, 1 if degraded, 2 if critical.

    \b
    Examples:
      healthd diagnose
      healthd diagnose ~/shop --json
    """
    session = open_session(folder)
    if not everywhere:
        return show_report(diagnose(session))
    together, reports = diagnose_all(session)
    if wants_json():
        emit_json({**together.model_dump(), "workspaces": [report.model_dump() for report in reports]})
    else:
        for report in reports:
            show_report(report)
            say()
    return together.exit_status
