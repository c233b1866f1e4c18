"""Which servers failed at their latest start, by their agents' logs. Nothing is started.

A quiet log does not show that a server works, so only `diagnose --deep` lists servers as working.
"""

import contextlib
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from healthd.errors import describe
from healthd.layouts.traces import DAY, Trace, Traces
from healthd.model import Finding, sha_of
from healthd.model.codes import servers as codes
from healthd.probes.files import signature
from healthd.servers.configured import Server, configured, memory_servers, traces_of
from healthd.servers.records import Record, keep, record_of
from healthd.store import StoreError
from healthd.workspace.scope import Scope

_TOPIC = "server traces 1"
_OF_A_SIGN_IN = r"(?i)\b(401|unauthori[sz]ed|authenticat\w+|needs.auth|auth required|sign.in|oauth|client registration)"


def trace_findings(scope: Scope, handshakes: Mapping[str, Finding | None]) -> Iterator[Finding]:
    """`handshakes` have just been made. A trace adds to one only where it knows more."""
    everything = configured(scope)
    for agent in dict.fromkeys(one.config.agent for one in everything):
        servers, traces = [one for one in everything if one.config.agent == agent], traces_of(scope, agent)
        try:
            starts = _starts(scope, traces, servers)
        except OSError as error:
            starts = []
            if any(one.key not in handshakes for one in servers):
                message = f"{servers[0].agent}'s log of its MCP servers could not be read: {describe(error)}."
                yield Finding(codes.UNCHECKED, message, servers[0].config.path)
        for server in servers:
            own = [one for one in starts if one.server == server.name]
            record = record_of(server)
            if own and own[0].at > record.newest_trace:
                record = keep(server, record._replace(newest_trace=own[0].at))
            finding, tried = _judge(server, record, own, traces.counts_for), handshakes.get(server.key)
            if finding and (not tried or (finding.code is codes.FAILED and tried.code is not codes.FAILED)):
                yield finding


def _judge(server: Server, record: Record, starts: Sequence[Trace], counts_for: float) -> Finding | None:
    if not record.failure and not any(one.failure for one in starts):
        return None
    since = max(record.old_until, time.time() - counts_for)
    recent = (one for one in starts if one.at > since)
    trace = next((one for one in recent if not one.folder or server.is_used_in(Path(one.folder))), None)
    if server.is_off or _is_left_to_the_memory_check(server):
        return None
    if trace and trace.failure and not record.failure and record.shaken_at > trace.at:
        return _of_a_doubt(server, record, trace)
    if trace and trace.failure:
        return _of_a_failure(server, record, trace)
    if record.failure and record.shaken_at > max(time.time() - DAY, trace.at if trace else 0):
        message = f"The {server.called} has not been seen to start since it failed at {_shown(record.shaken_at)}"
        return Finding(codes.UNCHECKED, f"{message}: {record.failure}", server.config.path)
    return None


def _of_a_doubt(server: Server, record: Record, trace: Trace) -> Finding | None:
    """A handshake has passed since, but healthd's start is not the agent's."""
    if trace.at < record.sure_from or record.shaken_at < time.time() - DAY:
        return None
    message = f"The {server.called} starts for healthd, but last failed for {server.agent}, at {_shown(trace.at)}"
    advice = f"Start {server.agent} again, and see whether it is connected."
    return Finding(codes.UNCHECKED, f"{message}: {trace.failure}", server.config.path, advice=advice)


def _of_a_failure(server: Server, record: Record, trace: Trace) -> Finding:
    path, failed = server.config.path, f"{server.agent} could not start the {server.called} at {_shown(trace.at)}"
    if server.entry.url and (server.entry.sign_in or re.search(_OF_A_SIGN_IN, trace.failure)):
        message = f"{failed}, perhaps only because it needs a sign-in: {trace.failure}"
        return Finding(
            codes.UNCHECKED, message, path, impact=codes.FAILED.impact, advice=f"Sign in from {server.agent}."
        )
    if trace.at < record.sure_from:
        return Finding(codes.UNCHECKED, f"{failed}, but that file has changed since: {trace.failure}", path)
    impact = f"{server.agent} works without its tools."
    return Finding(codes.FAILED, f"{failed}: {trace.failure}", path, impact=impact, advice=server.advice)


def _is_left_to_the_memory_check(server: Server) -> bool:
    from healthd.memory.health import last_known

    known = memory_servers(server.scope).get((server.config, server.name))
    return bool(known and not known.obstacle and last_known(known.state_in(server.scope)).cause != "environment")


def _starts(scope: Scope, traces: Traces, servers: Sequence[Server]) -> list[Trace]:
    """Newest first, and one for each server and folder. Each `failure` is masked, and has the output in it."""
    programs = {one.name: "".join(one.entry.command[:1]) for one in servers}
    if not (logs := traces.find(programs)):
        return []
    seen = sha_of(ascii([programs, [(str(log), signature(log)) for log in logs]]).encode())
    with contextlib.suppress(StoreError):
        if (note := scope.store.notes.get(scope.key, _TOPIC, traces.agent)) and note["seen"] == seen:
            return [Trace(*one) for one in note["starts"]]
    oldest_first = sorted(traces.read(logs, programs), key=lambda one: one.at)
    newest = sorted({(one.server, one.folder): one for one in oldest_first}.values(), key=lambda one: -one.at)
    starts = _masked(newest, servers) if any(one.failure for one in newest) else newest
    starts = [one._replace(folder=one.folder and os.path.realpath(one.folder)) for one in starts]
    with contextlib.suppress(StoreError):
        scope.store.notes.put(scope.key, _TOPIC, traces.agent, {"seen": seen, "starts": starts})
    return starts


def _masked(starts: Sequence[Trace], servers: Sequence[Server]) -> list[Trace]:
    from healthd.mcp_client.secrets import secrets_of
    from healthd.servers.failures import in_words

    secrets = {secret for one in servers for secret in secrets_of(one.launch()[0])}
    programs = {one.name: "".join(one.entry.command[:1]) for one in servers}

    def worded(trace: Trace) -> str:
        return in_words(trace.failure, trace.output, secrets, programs[trace.server] * trace.is_output_shared)

    return [one._replace(failure=one.failure and worded(one), output="") for one in starts]


def _shown(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
