"""What the daemon is doing, from what it last posted. Nothing here waits for it."""

from pathlib import Path
from typing import Any

from healthd import places
from healthd.app.history import timestamp
from healthd.memory.backlog import queued_from
from healthd.store import Store
from healthd.store.board import scope_id
from healthd.workspace.scope import HOME_KEY


def status(store: Store) -> dict[str, Any]:
    daemon = store.board.daemon()
    facts = daemon or {}
    guarded = [Path(root) for root in facts.get("workspaces", ())]
    roots = list(dict.fromkeys([*guarded, *store.registry.registered()]))
    return {
        "running": daemon is not None,
        "ready": bool(facts.get("ready")) and set(roots) <= set(guarded),
        "pid": facts.get("pid"),
        "watching": facts.get("watching"),
        "workspaces": [_scope_status(store, root, root) for root in roots],
        "home": _scope_status(store, HOME_KEY, Path(places.user_home())) if facts.get("home") else None,
    }


def _scope_status(store: Store, key: Path, root: Path) -> dict[str, Any]:
    posted, switches = store.board.read(scope_id(key)), store.registry.of(key)
    return {
        "path": str(root),
        "status": posted.get("status"),
        "mode": "safe" if switches.safe_mode else "normal",
        "paused_until": timestamp(switches.paused_until) if switches.paused else None,
        "registered": switches.registered,
        "files": posted.get("files", 0),
        "last_check": timestamp(posted["checked_at"]) if "checked_at" in posted else None,
        "pending_consents": posted.get("pending_consents", []),
        "queued": queued_from(store.home, key),
    }
