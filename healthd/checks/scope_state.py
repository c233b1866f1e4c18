"""Findings that are worked out for every report: of the scope's settings, switches and repositories, and the store."""

import contextlib
import shlex
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from fallbacks.stand_ins import is_stand_in
from healthd.model import Finding, Kind
from healthd.model.codes import guard, moves, system
from healthd.probes.files import is_within, read_state
from healthd.probes.git import GitError, Repository
from healthd.settings import FILE_NAME
from healthd.store import Level, StoreError
from healthd.system import places
from healthd.system.deadline import status_of
from healthd.workspace.excludes import ExcludeBlock
from healthd.workspace.identity import SET_ASIDE
from healthd.workspace.intent import DAY
from healthd.workspace.scope import Scope


def scope_findings(scope: Scope) -> Iterator[Finding]:
    users_file = Path(places.user_settings_file())
    settings_file = users_file if scope.is_home else scope.root / FILE_NAME
    if problem := scope.settings_problem:
        yield Finding(guard.SETTINGS_INVALID, problem, users_file if str(users_file) in problem else settings_file)
    if scope.settings.refused:
        refused = ", ".join(scope.settings.refused)
        message = f"Ignored in {FILE_NAME}: {refused}. Only {places.user_settings_file()} may set that."
        yield Finding(guard.SETTINGS_IGNORED, message, settings_file)
    with contextlib.suppress(StoreError):
        yield from _switches(scope)
    yield from _store(scope)
    yield from _git(scope)
    if scope.is_home:
        return
    with contextlib.suppress(StoreError):
        yield from _replaced(scope)
    if is_gone(scope.root):
        yield Finding(guard.WORKSPACE_GONE, f"{scope.root} is gone.", scope.root)
    elif scope.is_surveyed and not scope.inventory.resources:
        yield from _without_files(scope)


def _without_files(scope: Scope) -> Iterator[Finding]:
    """The agents' files in the home are another scope's, though they may lie in this folder."""
    of_home = scope.home.inventory.resources if scope.home and scope.home.is_surveyed else None
    if str(scope.root) == places.user_home():
        if of_home is not None and not of_home:
            advice = "Start your agent once, then run `healthd setup`. `healthd demo` shows what healthd does."
            yield Finding(guard.NOTHING_TO_GUARD, "No agent has files in your home yet.", scope.root, advice=advice)
    elif not any(is_within(path, scope.root) for path in of_home or ()):
        yield Finding(guard.NOTHING_TO_GUARD, f"There is nothing to guard in {scope.root}.", scope.root)


def is_gone(root: Path) -> bool:
    """A folder that is closed, or does not answer, is not known to be gone."""
    try:
        return not stat.S_ISDIR(status_of(root).st_mode)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)


def _replaced(scope: Scope) -> Iterator[Finding]:
    for aside, at in scope.store.notes.on(scope.key, SET_ASIDE).items():
        if time.time() - at < DAY and scope.store.versions.knows(Path(aside)):
            message = f"Another project was at {scope.root} before this one. Its history is kept under {aside}."
            yield Finding(moves.REPLACED, message, Path(aside))


def _switches(scope: Scope) -> Iterator[Finding]:
    switches = scope.switches
    if switches.paused:
        until = time.strftime("%Y-%m-%d %H:%M", time.localtime(switches.paused_until))
        yield Finding(guard.PAUSED, f"Automatic repairs are paused until {until}.", scope.root)
    if switches.safe_mode:
        yield Finding(guard.SAFE_MODE, "Safe mode is on.", scope.root)
    # A daemon guards every workspace that is registered.
    if switches.registered and scope.store.status_files.daemon() is None:
        yield Finding(guard.UNGUARDED, f"{scope.root} is registered, but no daemon is guarding it.", scope.root)


def _store(scope: Scope) -> Iterator[Finding]:
    db = scope.store.db
    home, cause = scope.store.home, f"healthd cannot write its store in {scope.store.home}: {db.obstacle}."
    if db.is_newer:
        message = f"healthd leaves its store alone, so persistence is off: {db.problem}."
        yield Finding(guard.STORE_UNAVAILABLE, message, home, advice="Upgrade healthd, or set HEALTHD_HOME elsewhere.")
    elif db.level is Level.ELSEWHERE:
        yield Finding(system.STORE_ELSEWHERE, f"{cause} It uses another location, {db.path.parent}.", home)
    elif db.level is Level.MEMORY:
        yield Finding(system.STORE_IN_MEMORY, f"{cause} No other location will do, so it is in memory only.", home)
    elif db.level is Level.OFF:
        message = f"{cause} Neither another location nor memory will do, so persistence is off."
        yield Finding(guard.STORE_UNAVAILABLE, message, home)
    elif db.problem:
        yield Finding(guard.STORE_UNAVAILABLE, f"healthd cannot write its store: {db.problem}.", home)
    with contextlib.suppress(OSError):
        for file in db.set_aside_files()[-1:]:
            if time.time() - file.stat().st_ctime < DAY:
                yield Finding(guard.STORE_REBUILT, f"The store was corrupt. It is set aside as {file}.", file)
        for folder in db.split_folders()[-1:]:
            if time.time() - folder.stat().st_ctime < DAY:
                yield Finding(guard.STORE_SPLIT, f"The store was split. One history is set aside in {folder}.", folder)


def _git(scope: Scope) -> Iterator[Finding]:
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
        return Finding(guard.GIT_REFUSED, message, top, advice=advice)
    return Finding(guard.GIT_REFUSED, f"git could not read the repository {top}: {said}.", top)


def _hidden(scope: Scope, repository: Repository) -> Iterator[Finding]:
    for path in ExcludeBlock(scope, repository).paths():
        state = read_state(path)
        # No exclude hides a tracked file.
        if state.kind is Kind.FILE and not is_stand_in(state.data) and not repository.entry(path, scope.root):
            message = f"{scope.show(path)} is no longer a stand-in, but is still hidden from git."
            yield Finding(guard.FILE_HIDDEN, message, path)
