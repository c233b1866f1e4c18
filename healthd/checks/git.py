"""A repository that git refuses, and real files that healthd still hides from git."""

import contextlib
import shlex
from collections.abc import Iterator

from fallbacks.stand_ins import is_stand_in
from healthd.model.codes.git import FILE_HIDDEN, REFUSED
from healthd.model.file_state import Kind
from healthd.model.finding import Finding
from healthd.probes.files import read_state
from healthd.probes.git import GitError, Repository
from healthd.workspace.excludes import ExcludeBlock
from healthd.workspace.scope import Scope


def git_findings(scope: Scope) -> Iterator[Finding]:
    for repository in scope.repositories:
        if repository.refusal:
            yield _refused(repository)
        elif repository.is_genuine():
            with contextlib.suppress(GitError):
                yield from _hidden(scope, repository)


def _refused(repository: Repository) -> Finding:
    top, said = repository.top, repository.refusal.removeprefix("fatal: ").rstrip(".")
    if "dubious ownership" in said or "unsafe repository" in said:
        message = f"git refuses the repository {top}, because another user owns it and safe.directory does not list it."
        advice = f"If you trust it, run `git config --global --add safe.directory {shlex.quote(str(top))}`."
        return Finding(REFUSED, message, top, advice=advice)
    return Finding(REFUSED, f"git could not read the repository {top}: {said}.", top)


def _hidden(scope: Scope, repository: Repository) -> Iterator[Finding]:
    for path in ExcludeBlock(scope, repository).paths():
        state = read_state(path)
        # No exclude hides a tracked file.
        if state.kind is Kind.FILE and not is_stand_in(state.data) and not repository.entry(path, scope.root):
            yield Finding(
                FILE_HIDDEN, f"{scope.show(path)} is no longer a stand-in, but is still hidden from git.", path
            )
