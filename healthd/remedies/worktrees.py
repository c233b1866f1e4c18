"""A linked worktree is offered what it started without: the main one's ignored files, and an install above it."""

import os
from collections.abc import Iterator
from pathlib import Path

from fallbacks.stand_ins import is_stand_in
from healthd.model import MISSING, Change, FileState, Finding, Kind, Proposal, Resource
from healthd.model.codes.agents import INSTALL_ABOVE, ONLY_IN_MAIN_WORKTREE
from healthd.probes.files import read_state
from healthd.remedies import given, remedy
from healthd.workspace.scope import Scope
from healthd.workspace.validity import fault_in
from healthd.workspace.worktrees import SharedInstall

_COPY, _LINK = "copy-install", "link-install"
_WHY = "this worktree may be meant to go without it"


@remedy({"copy-ignored": "Copy an ignored file from the main worktree."}, ONLY_IN_MAIN_WORKTREE)
@given(Resource)
def copy_ignored(scope: Scope, finding: Finding, original: Resource) -> Iterator[Proposal]:
    if finding.path is None:
        return
    state = read_state(original.path, follow=False)
    if state.kind is not Kind.FILE or is_stand_in(state.data):
        return
    if original.is_as_installed(state.sha) or not fault_in(original, state.data):
        yield Proposal(
            "copy-ignored",
            f"Copy {scope.show(finding.path)} from the main worktree.",
            "The agent will have the same settings here as there.",
            Change.write(finding.path, MISSING, state.data, state),
            why_ask=_WHY,
        )


@remedy(
    {_COPY: "Copy the install that lies above a worktree into it.", _LINK: "Link a worktree to the install above it."},
    INSTALL_ABOVE,
)
@given(SharedInstall)
def share_install(scope: Scope, finding: Finding, install: SharedInstall) -> Iterator[Proposal]:
    names = [path.relative_to(install.root) for path in install.files]
    names = [name for name in names if not os.path.lexists(scope.root / name)]
    states = {name: read_state(install.root / name, follow=False) for name in names}
    copies = [
        Change.write(scope.root / name, MISSING, state.data, state)
        for name, state in states.items()
        if state.kind is Kind.FILE and not is_stand_in(state.data)
    ]
    if not copies:
        return
    title, base = install.release.title, install.release.base
    summary = f"Copy {title} from {install.root} into this worktree ({len(copies)} files)."
    expected = "This worktree will have an install of its own."
    yield Proposal(_COPY, summary, expected, copies[-1], tuple(copies[:-1]), why_ask=_WHY)
    links = [_link(scope.root / name, install.root / name) for name in {_to_link(scope, one, base): 0 for one in names}]
    summary = f"Link {base.name} and its skills or commands in this worktree to those in {install.root}."
    expected = f"The worktrees will share one install. To have it guarded, run `healthd init` in {install.root}."
    yield Proposal(_LINK, summary, expected, links[-1], tuple(links[:-1]), why_ask=_WHY, recommended=False)


def _to_link(scope: Scope, name: Path, base: Path) -> Path:
    """The highest folder that is the install's alone and not here yet. A tool's `skills` also holds others' files."""
    shared_levels = 0 if name.parts[0].startswith((base.name, ".bmad-")) else 2
    folders = list(reversed(name.parents))[1 + shared_levels :]
    return next((folder for folder in folders if not os.path.lexists(scope.root / folder)), name)


def _link(path: Path, target: Path) -> Change:
    link = os.path.relpath(target, os.path.realpath(path.parent))
    return Change.replace_entry(path, MISSING, FileState(Kind.LINK, link=link))
