"""Is another program in the middle of changing the files around a path?"""

from pathlib import Path

from healthd.workspace.scope import Scope


def who_is_at_work(scope: Scope, path: Path) -> str:
    """A sentence that names the program, or nothing. It is asked twice before each change, so it must be quick."""
    repository = scope.repository_of(path)
    return f"git is at work in {repository.top}." if repository and repository.is_at_work() else ""
