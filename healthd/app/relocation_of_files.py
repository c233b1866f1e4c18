"""What healthd keeps for a workspace in plain files: memory servers' queues, and state that was saved elsewhere."""

import contextlib
import os

from healthd.memory.servers import configured, settings_or_defaults
from healthd.memory.state import ServerState, keys_in
from healthd.state_redirect.redirects import SOURCE
from healthd.store import Store, scope_id
from healthd.store.relocating import Relocation
from healthd.system import versioned
from healthd.system.folders import private_folder, spares_for_agents
from healthd.system.locks import is_held
from healthd.workspace.scope import Scope


def move_memory(store: Store, move: Relocation) -> None:
    """Raises OSError. A write that waits must reach the memory in its new place, and never the old."""
    for key in keys_in(store.home):
        state = ServerState(store.home, key)
        facts = state.fact("server", {})
        if not {str(move.old), str(move.new)} & {*facts.get("users", ())}:
            continue
        with state.delivering(wait=5):
            for item in (*state.queue.waiting(), *state.queue.set_aside()):
                if item.body.get("workspace") == str(move.old):
                    state.queue.update(item.id, workspace=str(move.new))
            if str(move.old) not in facts["users"]:
                continue
            if secrets := state.fact("secrets"):
                state.note(secrets=move.of(secrets))
            moved = move.of(facts)
            # Another workspace inside this one moves by itself.
            moved["users"] = sorted({str(move.new) if one == str(move.old) else one for one in facts["users"]})
            state.note(server=moved)
        if moved["users"] == [str(move.new)] and not facts["in_home"]:
            _rename(store, state, facts["name"], move)


def _rename(store: Store, state: ServerState, name: str, move: Relocation) -> None:
    """A server that keeps its memory in the project has another key now. Under the old one it is still replayed."""
    servers = configured(Scope(move.new, store, settings_or_defaults(move.new))) if move.new.is_dir() else []
    keys = {one.target.key for one in servers if one.name == name}
    if len(keys) == 1 and not any(map(is_held, state.path.glob("proxy-*.lock"))):
        place = state.path.with_name(keys.pop())
        if not place.exists():
            state.path.rename(place)


def move_redirects(store: Store, move: Relocation) -> None:
    for spare in spares_for_agents(store.home):
        old, new = (spare.path / SOURCE / scope_id(key) for key in move)
        if not os.path.isdir(old) or not spare.is_ours():
            continue
        for name in os.listdir(old):
            if about := versioned.read(old / name / "about.json"):
                versioned.write(old / name / "about.json", move.of(about))
            (old / name).rename(private_folder(new) / name)
        with contextlib.suppress(OSError):
            old.rmdir()
