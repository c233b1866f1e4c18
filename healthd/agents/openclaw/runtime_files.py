"""OpenClaw's logs and locks."""

from pathlib import Path

from healthd.agents.openclaw import main_config, own_folder
from healthd.layouts.base import Layout
from healthd.layouts.runtime_files import PRECEDENCE, Disposable, Lock, Locks, OwnFolder
from healthd.layouts.survey import Survey


def _home(survey: Survey) -> None:
    folder, lock = own_folder(survey.root), Path(f"{main_config(survey.root)}.lock")
    survey.declare(OwnFolder(folder))
    survey.declare(Disposable(folder / "logs", "*.log", "OpenClaw's logs"))
    survey.declare(Locks(folder / "agents", "*/sessions/*.lock"))
    # Asking makes the daemon look again when it appears.
    if survey.exists(lock.parent) and survey.exists(lock):
        survey.declare(Lock(lock))


LAYOUT = Layout("openclaw", home=_home, precedence=PRECEDENCE)
