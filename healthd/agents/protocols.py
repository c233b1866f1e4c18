"""The files of the error-recovery protocols: GoodVibes, Wren, OpenClaw's self-recovery and Hive.

Their owners overwrite a file that they cannot parse, so the text files are guarded as state.
"""

from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.openclaw import own_folder
from healthd.layouts.base import Layout
from healthd.layouts.homes import moved_to
from healthd.layouts.survey import Survey
from healthd.model.resource import Role

FAILURES = ".goodvibes/memory/failures.json"
OLD_FAILURES = ".goodvibes/memory/failures.md"
ERROR_LOG = ".goodvibes/logs/errors.md"
SOLUTIONS = (".wren/error_solutions.json", ".openhands/error_solutions.json")
_RECOVERY_STATE = "skill-state/agent-self-recovery/state.yaml"


def recovery_state_files(home: Path) -> list[Path]:
    """The skill's installer takes OPENCLAW_HOME for the folder itself."""
    folders = filter(None, (moved_to("OPENCLAW_HOME"), own_folder(home), home / ".openclaw"))
    return [folder / _RECOVERY_STATE for folder in dict.fromkeys(folders)]


def colonies_folder(home: Path) -> Path:
    return (moved_to("HIVE_HOME") or home / ".hive") / "colonies"


def _project(survey: Survey) -> None:
    for name in (FAILURES, *SOLUTIONS):
        survey.guard_if_present(survey.root / name, Role.STATE)
    for name in (ERROR_LOG, OLD_FAILURES):
        survey.guard_if_present(survey.root / name, Role.STATE, Format.TEXT)


def _home(survey: Survey) -> None:
    for path in recovery_state_files(survey.root):
        survey.guard_if_present(path, Role.STATE)


LAYOUT = Layout("protocols", _project, _home, weak_markers=(".goodvibes", ".wren", SOLUTIONS[1]))
