"""A linked worktree starts without the files that git ignores, and without what lies above it."""

import os
from collections.abc import Iterator

from healthd.checks import Check
from healthd.layouts.survey import Survey
from healthd.model import Finding, FindingWith, Role
from healthd.model.codes.agents import INSTALL_ABOVE, ONLY_IN_MAIN_WORKTREE
from healthd.probes.files import is_within
from healthd.workspace.inventory import Inventory
from healthd.workspace.scope import Scope
from healthd.workspace.worktrees import MainWorktree, installs_above


@Check(
    "worktree",
    "config",
    applies=lambda scope: not scope.is_home and scope.repository is not None and scope.repository.is_linked_worktree,
    interval=600,
)
def check_worktree(scope: Scope) -> Iterator[Finding]:
    """A linked worktree has the agents' files that git ignores in the main one, and any install above it."""
    for install in installs_above(scope):
        base = install.release.base
        message = f"{install.release.title} is in {base}, outside this worktree, which has no {base.name} of its own."
        yield FindingWith(INSTALL_ABOVE, message, scope.root / base.name, evidence=install)
    yield from _ignored_files(scope)


def _ignored_files(scope: Scope) -> Iterator[Finding]:
    main = MainWorktree.of(scope.repository)
    if main is None or scope.repository is None:
        return
    root = main.top / scope.root.relative_to(scope.repository.top)
    # A file that this worktree once had was deleted here on purpose, or has a finding of its own.
    had = set(scope.store.versions.paths_in(scope.key))
    wanted = {}
    for resource in Inventory(Survey(root, scope.settings)).resources.values():
        # Credentials are never copied, and a session's state belongs to its own worktree.
        if resource.traits.secret or resource.role is Role.STATE or not is_within(resource.path, root):
            continue
        here = scope.root / resource.path.relative_to(root)
        is_plain_file = os.path.realpath(resource.path) == str(resource.path) and os.path.isfile(resource.path)
        if is_plain_file and here not in had and not os.path.lexists(here):
            wanted[resource.path] = (here, resource)
    for path in main.ignored_among(list(wanted)):
        if path in wanted:
            here, resource = wanted[path]
            message = f"{scope.show(here)} is only in the main worktree, {main.top}, because git ignores it."
            yield FindingWith(ONLY_IN_MAIN_WORKTREE, message, here, evidence=resource)
