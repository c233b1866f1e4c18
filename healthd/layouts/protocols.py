"""The files of the error-recovery protocols: GoodVibes, Wren and Hive.

Their owners overwrite a file that they cannot parse, so the text files are guarded as state.
"""

from pathlib import Path

from fallbacks.formats import Format
from healthd.layouts import Layout
from healthd.layouts.survey import Survey, moved_to
from healthd.model import Role

FAILURES = ".goodvibes/memory/failures.json"
OLD_FAILURES = ".goodvibes/memory/failures.md"
ERROR_LOG = ".goodvibes/logs/errors.md"
SOLUTIONS = (".wren/error_solutions.json", ".openhands/error_solutions.json")


def colonies_folder(home: Path) -> Path:
    return (moved_to("HIVE_HOME") or home / ".hive") / "colonies"


def _project(survey: Survey) -> None:
    for name in (FAILURES, *SOLUTIONS):
        survey.guard_if_present(survey.root / name, Role.STATE)
    for name in (ERROR_LOG, OLD_FAILURES):
        survey.guard_if_present(survey.root / name, Role.STATE, Format.TEXT)


LAYOUT = Layout(
    "protocols", _project, weak_markers=(".goodvibes", ".wren", SOLUTIONS[1]), path_variables=("HIVE_HOME",)
)
