"""The memory queue, for people and for the daemon."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fallbacks.queue import Item
from fallbacks.values import strings_in
from healthd.app.history import timestamp
from healthd.app.session import Session
from healthd.errors import HealthdError
from healthd.mcp_client.messages import Json
from healthd.memory import advice, bmad_import, health, stranded
from healthd.memory.backlog import tally
from healthd.memory.delivery import Delivery, deliver, queueing
from healthd.memory.servers import NOT_TRUSTED, Server, choose, choose_to_write, servers_for
from healthd.memory.state import FLAGGED, HELD, ServerState
from healthd.model import Proposal
from healthd.recovery.policy import DAEMON, Verdict, decide
from healthd.redact import mask
from healthd.remedies.memory import REPLAY
from healthd.settings import Settings, load_settings
from healthd.store import Store
from healthd.system import places
from healthd.workspace.scope import HOME_KEY, Scope

_LONGEST_SHOWN = 300
_OF_THE_WRITE = ("text", "tool", "arguments", "workspace")


def servers_of(session: Session, name: str = "") -> list[Server]:
    scope, home = session.workspace.scope, len(session.guards) > 1
    stranded.hand_over(scope, home=home)
    servers = servers_for(scope, home=home)
    return [choose(servers, name)] if name else servers


def status(session: Session) -> Json:
    """No server is contacted."""
    servers = [_server_status(session.workspace.scope, server) for server in servers_of(session)]
    totals = {name: sum(server[name] for server in servers) for name in ("queued", "held", "flagged")}
    mode = "safe" if session.workspace.scope.switches.safe_mode else "normal"
    return {"workspace": str(session.root), "mode": mode, **totals, "servers": servers}


def sync(session: Session, name: str = "", *, imports: bool = True) -> Json:
    scope, servers = session.workspace.scope, servers_of(session, name)
    imported, problems = 0, []
    for file in bmad_import.files_in(scope) if imports else ():
        try:
            server = choose_to_write(servers)
            if obstacle := server.obstacle or NOT_TRUSTED * (not server.target.may_send_unasked("add")):
                raise HealthdError("not_imported", f"{scope.show(file)} was not imported: {obstacle}.")
            imported += bmad_import.take_in(scope, server, file)
        except HealthdError as error:
            problems.append(mask(str(error)))
    deliveries = [deliver(scope, server, insists=True) for server in servers]
    pairs = list(zip(servers, deliveries, strict=True))
    problems += [
        f"Writes still wait for `{server.name}`: {one.problem}. {_advice(scope, server, servers)}".rstrip()
        for server, one in pairs
        if one.problem
    ]
    session.tell_daemon()
    return {
        **status(session),
        "delivered": sum(one.delivered for one in deliveries),
        "imported": imported,
        "problems": problems,
        "steps": [{"server": server.name, **asdict(step)} for server, one in pairs for step in one.steps],
    }


def replay_unattended(store: Store, server: Server, workspace: Path, guarded: Sequence[Scope]) -> Delivery:
    """One try, for the writes that the policy allows. `workspace` made the oldest, and its timeout counts."""
    proposal = Proposal(REPLAY, f"Deliver the queued writes to `{server.name}`.")

    @functools.cache
    def scope_of(key: Path) -> Scope:
        """A guarded scope has the last settings that were good."""
        return next((scope for scope in guarded if scope.key == key), None) or unguarded_scope(store, key)

    def is_held_back(made_in: str) -> bool:
        return decide(scope_of(Path(made_in)), proposal, DAEMON).verdict is not Verdict.APPLY

    return deliver(scope_of(workspace), server, attempts=1, is_held_back=is_held_back)


def entries(session: Session, name: str = "") -> list[Json]:
    return [_described(server, item) for server, _, item in _items(session, name)]


def retry(session: Session, ids: Sequence[str], name: str = "", to: str = "") -> int:
    """Put held writes back, at the end, to be sent whatever their target has become. `to` moves them."""
    scope, chosen = session.workspace.scope, _chosen(session, ids, name, (HELD, "") if to else (HELD,))
    for server, state, item in chosen:
        if to and (other := choose(servers_of(session), to)).target.key != server.target.key:
            write = {key: value for key, value in item.body.items() if key in _OF_THE_WRITE}
            with queueing(scope, other) as queue:
                queue.put_all({item.id: write})
            state.queue.remove(item.id)
            state.forget_secrets()
        elif item.aside:
            state.queue.update(item.id, aside="", forced=True, reason=None, sent=None, unanswered=0, refusals=0)
    return len(chosen)


def drop(session: Session, ids: Sequence[str], name: str = "") -> int:
    chosen = _chosen(session, ids, name, (HELD, FLAGGED))
    for _, state, item in chosen:
        state.queue.remove(item.id)
        state.forget_secrets()
    session.tell_daemon()
    return len(chosen)


def _advice(scope: Scope, server: Server, servers: list[Server]) -> str:
    if moving := advice.on_moving(server, servers):
        return moving
    is_unsupported = health.last_known(server.state_in(scope)).cause == "unsupported"
    return advice.on_adding(server) if server.lacks_add else advice.on_speaking_to(server) * is_unsupported


def _items(session: Session, name: str) -> Iterator[tuple[Server, ServerState, Item]]:
    for server in servers_of(session, name):
        state = server.state_in(session.workspace.scope)
        yield from ((server, state, item) for item in [*state.queue.set_aside(), *state.backlog()])


def _chosen(
    session: Session, ids: Sequence[str], name: str, all_of: Sequence[str]
) -> list[tuple[Server, ServerState, Item]]:
    items = list(_items(session, name))
    if unknown := set(ids) - {item.id for _, _, item in items}:
        raise HealthdError("no_such_entry", f"There is no entry {min(unknown)}. See `healthd memory queue list`.")
    return [one for one in items if (one[2].id in ids if ids else one[2].aside in all_of)]


def _described(server: Server, item: Item) -> Json:
    body = item.body
    text = body["text"] if "text" in body else " | ".join(strings_in(body.get("arguments")))
    return {
        "id": item.id,
        "server": server.name,
        "state": item.aside or "queued",
        "at": timestamp(item.at),
        "tool": body.get("tool"),
        "summary": mask(text)[:_LONGEST_SHOWN],
        "arguments": _masked(body.get("arguments", {"text": text})),
        "reason": mask(body.get("reason") or ""),
    }


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _masked(inner) for key, inner in value.items()}
    return list(map(_masked, value)) if isinstance(value, list) else mask(value) if isinstance(value, str) else value


def _server_status(scope: Scope, server: Server) -> Json:
    state, counts = server.state_in(scope), tally(scope.store.home, server.target.key)
    known = health.last_known(state)
    lack = ""
    with contextlib.suppress(HealthdError):
        lack = "" if known.problem else health.lack_in(state, server.target)
    is_unknown = server.obstacle or lack or not known.at or known.cause in ("environment", "unsupported")
    return {
        "id": state.key,
        "name": server.name,
        "source": str(server.source) if server.source else None,
        "address": server.address,
        "protected": server.entry is None or server.entry.is_proxied,
        "trusted": server.is_trusted,
        "state": "unknown" if is_unknown else "down" if known.problem and known.cause != "empty" else "up",
        "problem": server.obstacle or known.problem or lack or None,
        "queued": counts.queued,
        "oldest": timestamp(counts.since) if counts.since else None,
        "held": counts.held,
        "flagged": counts.flagged,
        "steps": state.fact("steps", []),
    }


def unguarded_scope(store: Store, key: Path) -> Scope:
    is_home = key == HOME_KEY
    scope = Scope(Path(places.user_home()) if is_home else key, store, Settings(), is_home=is_home)
    try:
        scope.settings = load_settings(None if is_home else key)
    except HealthdError as error:
        # The defaults could undo a "never".
        scope.has_settings, scope.settings_problem = False, str(error)
    return scope
