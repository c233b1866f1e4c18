"""The one command that a report ends with. It works as it is printed, in the shell that ran this one."""

import os
import shlex
from pathlib import Path

import click

from healthd.app.next_steps import FALLBACK
from healthd.cli.common import can_be_asked, covers_home, start_folder
from healthd.cli.screen import Line
from healthd.model.groups import TROUBLES, recommended
from healthd.model.report import Report
from healthd.probes.files import is_within, or_none

_RECOVER = "healthd recover"


def next_lines(report: Report, *, is_whole: bool) -> list[Line]:
    """`is_whole` says that each finding's advice is on the screen."""
    if (step := _next_step(report, is_whole)) is None:
        return []
    text, words = step
    command = shlex.join([*words[:2], *place_of(report.workspace), *words[2:], *["--no-home"] * (not covers_home())])
    return [Line(f"Next step: {text}", bold=True), Line(f"  $ {command}")]


def place_of(workspace: str | Path) -> list[str]:
    """The folder that a command must be given to come to this workspace, unless it does so by itself."""
    here = or_none(os.path.realpath, ".")
    start = os.path.realpath(start_folder(click.get_current_context().params.get("folder"))) if here else ""
    is_for_all = click.get_current_context().params.get("everywhere")
    # A relative path after `--only` is read from where this command began.
    wanted = start if is_within(start, workspace) and not is_for_all else str(workspace)
    return [] if wanted == here else [wanted]


def _next_step(report: Report, is_whole: bool) -> tuple[str, list[str]] | None:
    params = click.get_current_context().params
    commands = [step.command for step in report.next_steps if step.command]
    waiting = [one for one in report.actions if one.outcome in ("planned", "needs_consent")]
    if waiting and (params.get("only") or params.get("remedy")):
        only = [word for one in params["only"] for word in ("--only", one)]
        chosen = [*only, *(("--remedy", params["remedy"]) if params["remedy"] else ())]
        return _recover(len(waiting), sum(one.outcome == "needs_consent" for one in waiting), chosen)
    if _RECOVER in commands and not _has_only_failed(report):
        offers = list(filter(None, (recommended(one) for one in report.findings if one.severity in TROUBLES)))
        return _recover(len(offers), sum(offer.consent for offer in offers), [])
    if FALLBACK in commands:
        return "safe mode makes the agent start, and sets broken edits aside.", FALLBACK.split()
    if f"{FALLBACK} --off" in commands:
        return "when the cause is put right, leave safe mode.", [*FALLBACK.split(), "--off"]
    if not commands:
        return None
    again = ["healthd", "diagnose", *["--deep"] * bool(params.get("deep"))]
    if is_whole:
        return "put it right as described above, then check again.", again
    return "read what to do about each finding.", [*again, "--verbose"]


def _has_only_failed(report: Report) -> bool:
    """Then the same command would fail in the same way."""
    left = {one.outcome for one in report.actions} - {"applied"}
    return left == {"failed"} and click.get_current_context().info_name == "recover"


def _recover(repairs: int, asking: int, chosen: list[str]) -> tuple[str, list[str]]:
    text, words = f"make {f'{repairs:,} repairs' if repairs > 1 else 'the repair'}.", [*_RECOVER.split(), *chosen]
    if not asking:
        return text, words
    if can_be_asked():
        return f"{text} It asks first{'' if asking == repairs else f' about {asking:,} of them'}.", words
    return f"{text} `--yes` gives your consent, as there is no terminal.", [*words, "--yes"]
