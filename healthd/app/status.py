"""What the daemon is doing, from what it last posted. Nothing here waits for it."""

import os
from pathlib import Path
from typing import Any

from healthd.app.history import timestamp
from healthd.checks.scope_state import is_gone
from healthd.memory.backlog import queued_from
from healthd.probes.files import exists
from healthd.probes.processes import daemons_holding
from healthd.store import DAEMON_LOCK, Label, Store, scope_id
from healthd.system import places
from healthd.workspace.scope import HOME_KEY, Scope

_MILDEST_FIRST = (None, "healthy", "degraded", "critical")


def status(store: Store) -> dict[str, Any]:
    daemon = store.status_files.daemon()
    facts = daemon or {}
    guarded = [Path(root) for root in facts.get("workspaces", ())]
    roots = list(dict.fromkeys([*guarded, *store.registry.registered()]))
    workspaces = {root: _scope_status(store, root, root) for root in roots}
    home, home_root = None, Path(places.user_home())
    if facts.get("home"):
        home = _scope_status(store, HOME_KEY, home_root)
        if as_workspace := workspaces.pop(home_root, None):
            home = _as_one(home, as_workspace)
        elif store.registry.of(home_root).safe_mode:
            # `healthd fallback` in the home sets the switch of that folder.
            home["mode"] = "safe"
    return {
        "running": daemon is not None,
        "ready": bool(facts.get("ready")) and set(roots) <= set(guarded),
        "pid": facts.get("pid"),
        "watching": facts.get("watching"),
        "workspaces": list(workspaces.values()),
        "home": home,
        "settings_problems": facts.get("settings_problems", []),
        "notes": daemons_elsewhere(store) if daemon is None else _other_settings(facts),
    }


def with_the_home(store: Store, facts: dict[str, Any]) -> list[dict[str, Any]]:
    """The scopes of a `status`. With no daemon that has no home, though commands still copy and check its files."""
    root = Path(places.user_home())
    home = facts["home"] or _scope_status(store, HOME_KEY, root)
    workspaces = {one["path"]: one for one in facts["workspaces"]}
    if as_workspace := workspaces.pop(str(root), None):
        home = _as_one(home, as_workspace)
    is_left_out = facts["running"] and not facts["home"] and not as_workspace and workspaces
    return [*workspaces.values(), *[home] * (not is_left_out)]


def guarded_files(store: Store) -> list[dict[str, Any]]:
    """Of the home and each workspace, as they are now. What is only checked, as credentials are, is left out."""
    from healthd.app.guard import Guard

    of_daemon = map(Path, (store.status_files.daemon() or {}).get("workspaces", ()))
    files: dict[str, dict[str, Any]] = {}
    for root in (None, *dict.fromkeys([*of_daemon, *store.registry.registered()])):
        scope = Guard(store, root, lenient=True).scope
        for path, role in sorted(_roles_in(scope).items()):
            files.setdefault(path, _file_status(scope, path, role))
    return list(files.values())


def files_with_versions(scope: Scope) -> list[dict[str, Any]]:
    """A scope's guarded files, and with no `role` the deleted ones that only the history still has."""
    rows = scope.store.db.rows("SELECT path, count(*), max(at) FROM versions WHERE scope = ? GROUP BY path", scope.key)
    kept = {os.fsdecode(path): {"versions": count, "newest": timestamp(at)} for path, count, at in rows}
    roles, none = _roles_in(scope), {"versions": 0, "newest": None}
    paths = sorted([*roles, *(path for path in kept if path not in roles and not exists(path))])
    return [{**_file_status(scope, path, roles.get(path)), **kept.get(path, none)} for path in paths]


def _roles_in(scope: Scope) -> dict[str, str]:
    from healthd.databases.tracking import GONE, as_recorded

    roles = dict.fromkeys(scope.inventory.links, "link")
    roles |= {path: one.role.value for path, one in scope.inventory.resources.items() if not one.traits.secret}
    for one in as_recorded(scope):
        is_let_go = one.signature == GONE and Label.ACCEPTED in scope.store.marks.of(one.path)
        if one.is_copied(scope) and scope.may_copy(one.real) and not one.record.left_out and not is_let_go:
            roles[str(one.path)] = "database"
    return roles


def _file_status(scope: Scope, path: str, role: str | None) -> dict[str, Any]:
    return {"path": path, "workspace": str(scope.root), "role": role, "gone": not exists(path)}


def daemons_elsewhere(store: Store) -> list[str]:
    """A sentence for each daemon of this user that has another state directory, as a service may."""
    return [
        f"A daemon is running (pid {daemon.pid}), but with its state in {daemon.state_home}, while this shell uses "
        f"{store.home}{_difference(daemon.environment)}. Give both the same, or they see different workspaces."
        for daemon in daemons_holding(DAEMON_LOCK)
        if str(daemon.state_home) != os.path.realpath(store.home)
    ]


def _difference(daemons: dict[str, str]) -> str:
    for name in ("HEALTHD_HOME", "XDG_STATE_HOME"):
        here, there = os.environ.get(name), daemons.get(name)
        if (here or None) != (there or None):
            return f": {name} is {here or 'not set'} here, and {there or 'not set'} for the daemon"
    return ""


def _other_settings(facts: dict[str, Any]) -> list[str]:
    ours = places.user_settings_file()
    theirs = facts.get("settings_file", ours)
    if os.path.realpath(theirs) == os.path.realpath(ours) or not any(map(os.path.exists, (ours, theirs))):
        return []
    return [f"The daemon reads its settings from {theirs}, but this shell from {ours}. See XDG_CONFIG_HOME."]


def _as_one(home: dict[str, Any], workspace: dict[str, Any]) -> dict[str, Any]:
    """After `init` in the home, that folder is two scopes."""
    return {
        **{key: workspace[key] or home[key] for key in home},
        **{key: home[key] + workspace[key] for key in ("files", "pending_consents", "queued")},
        "status": max(home["status"], workspace["status"], key=_MILDEST_FIRST.index),
        "unchecked": list(dict.fromkeys([*home["unchecked"], *workspace["unchecked"]])),
        "mode": "safe" if "safe" in (home["mode"], workspace["mode"]) else "normal",
        "last_check": max(filter(None, (home["last_check"], workspace["last_check"])), default=None),
    }


def _scope_status(store: Store, key: Path, root: Path) -> dict[str, Any]:
    posted, switches, gone = store.status_files.read(scope_id(key)), store.registry.of(key), is_gone(root)
    return {
        "path": str(root),
        "gone": gone,
        "status": posted.get("status"),
        "unchecked": posted.get("unchecked", []),
        "mode": "safe" if switches.safe_mode else "normal",
        "paused_until": timestamp(switches.paused_until) if switches.paused else None,
        "registered": switches.registered,
        "files": posted.get("files", 0),
        "last_check": timestamp(posted["checked_at"]) if "checked_at" in posted else None,
        "pending_consents": [] if gone else posted.get("pending_consents", []),
        "queued": queued_from(store.home, key),
    }
