"""Start or contact each trusted server, as `diagnose --deep` does. No check calls this, so the daemon never does."""

import contextlib
import os
import re
import signal
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil

from healthd.agents import project_variables
from healthd.documents import list_at, text_at
from healthd.mcp_client.client import Connection
from healthd.mcp_client.secrets import is_secret, secrets_of
from healthd.mcp_client.transport import Launch, NoHttp, Outage
from healthd.mcp_entries.entry import with_bridge
from healthd.model import Finding
from healthd.model.codes import servers as codes
from healthd.servers.command_forms import has_a_relative_path
from healthd.servers.configured import Server
from healthd.servers.failures import in_words
from healthd.servers.records import keep, record_of
from healthd.system import progress
from healthd.system.waiting import wait_until

_AT_ONCE = 16
_MARK = "HEALTHD_HANDSHAKE"
"""All that a server starts inherits this variable, even what leaves its process group."""
_EXIT_SECONDS = 3.0
_LONGEST_WAIT = 120.0
"""For a server whose entry allows it more than the setting does."""
_NO_SETTINGS = "healthd does not read the settings that were given at its install"


def shake_hands(servers: Sequence[tuple[Server, float]]) -> list[Finding | None]:
    """For each server with its time limit, None if it answered."""
    run = _Run()
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        try:
            answers = [pool.submit(run.judge, *one) for one in servers]
            try:
                return [answer.result() for answer in progress.each("Trying the MCP servers", answers)]
            finally:
                for answer in answers:
                    answer.cancel()
        finally:
            run.end()


class _Run:
    def __init__(self) -> None:
        self._mark = os.urandom(8).hex()
        self._lock = threading.Lock()
        self._is_over = False
        self._connections: list[Connection] = []

    def judge(self, server: Server, seconds: float) -> Finding | None:
        path, called = server.config.path, f"The {server.called}"
        own = f"See in {server.agent} whether it is connected."
        if server.plugin and not server.name:
            message = f"Not every MCP server of {server.agent}'s {server.plugin.called} was tried"
            advice = f"See in {server.agent} whether they are connected."
            return Finding(codes.UNCHECKED, f"{message}: {server.plugin.unread}.", path, advice=advice)
        if server.plugin and re.search(r"\$\{\w+\.", str(server.entry.what_it_does)):
            return Finding(codes.UNCHECKED, f"{called} was not tried: {_NO_SETTINGS}.", path, advice=own)
        if not server.is_trusted:
            return Finding(
                codes.UNTRUSTED, f"{called} was not tried, because this workspace is not trusted with it.", path
            )
        launch, missing = server.launch()
        if missing:
            return Finding(codes.UNCHECKED, f"{called} was not tried: {_lacks(missing)}.", path)
        if launch.url.startswith(("ws:", "wss:")):
            return Finding(codes.UNCHECKED, f"{called} was not tried: healthd speaks no WebSocket.", path, advice=own)
        record, began = record_of(server), time.time()
        if limit := server.start_limit:
            seconds = min(limit, max(seconds, _LONGEST_WAIT))
        try:
            # A bridge may open a browser for a sign-in, so its URL is tried in its place.
            self._shake(launch := with_bridge(launch), seconds)
        except Outage as outage:
            is_late = outage.phrase.startswith("it gave no answer within")
            phrase = outage.phrase + ", the limit that its entry sets" * (is_late and limit == seconds)
            failure = in_words(phrase, outage.output, secrets_of(launch))
            if is_late and limit and limit > seconds:
                message = f"{called} could not be checked (its entry allows it {limit:g} s): {failure}"
                return Finding(codes.UNCHECKED, message, path, advice=own)
            if _wants_a_sign_in(server, launch, outage):
                message = f"{called} answers, but wants a sign-in, which only {server.agent} can make."
                return Finding(codes.UNCHECKED, message, path, advice=own)
            if (excuse := _excuse(server, launch, outage)) is not None:
                return Finding(codes.UNCHECKED, f"{called} could not be checked{excuse}: {failure}", path)
            if not self._is_over:
                keep(server, record._replace(shaken_at=began, failure=failure))
            impact = f"{server.agent} works without its tools."
            return Finding(
                codes.FAILED, f"{called} failed its handshake: {failure}", path, impact=impact, advice=server.advice
            )
        keep(server, record._replace(shaken_at=began, failure=""))
        return None

    def end(self) -> None:
        """Also when the command is interrupted."""
        with self._lock:
            self._is_over = True
        if any(one.pid for one in self._connections):
            wait_until(self._kill_the_marked, _EXIT_SECONDS, every=0.05)
        for connection in self._connections:
            connection.close()

    def _shake(self, launch: Launch, seconds: float) -> None:
        with self._lock:
            if self._is_over:
                raise Outage("healthd was interrupted", "environment")
            connection = Connection(replace(launch, env={**launch.env, _MARK: self._mark}), seconds)
            self._connections.append(connection)
        with contextlib.closing(connection):
            try:
                connection.open(seconds)
                # Some servers die at their first real request, which every agent makes at once.
                if "tools" in connection.capabilities:
                    connection.request("tools/list", {})
            except Outage as outage:
                outage.output = connection.last_output()
                raise

    def _kill_the_marked(self) -> bool:
        """True if there was none left."""
        marked = [
            one for one in psutil.process_iter(["environ"]) if (one.info["environ"] or {}).get(_MARK) == self._mark
        ]
        for process in marked:
            with contextlib.suppress(psutil.Error):
                process.send_signal(signal.SIGKILL)
        return not marked


def _wants_a_sign_in(server: Server, launch: Launch, outage: Outage) -> bool:
    """Where the entry holds a token of its own, a refusal is a failure."""
    has_a_token = any(is_secret(name, value) for name, value in launch.headers.items())
    return outage.cause == "credentials" and (not has_a_token or bool(server.entry.sign_in))


def _excuse(server: Server, launch: Launch, outage: Outage) -> str | None:
    """A clause, which may be empty, if the failure may come of how healthd's start differs from the agent's."""
    if outage.cause == "environment" or (isinstance(outage, NoHttp) and "certificate" in str(outage)):
        return ""
    passed_on = [text_at(one, "name") or str(one) for one in list_at(server.table, "env_vars")]
    if missing := [name for name in passed_on if name not in launch.environment]:
        return f" ({_lacks(missing)})"
    if server.table.get("envFile"):
        return " (healthd does not read its `envFile`)"
    if server.plugin and server.plugin.has_settings:
        return f" ({_NO_SETTINGS})"
    if server.scope.is_home and not launch.url and _leans_on_a_project(server):
        return " (its entry leans on the project's folder, and healthd ran it in the home)"
    return None


def _leans_on_a_project(server: Server) -> bool:
    entry = server.entry
    names_it = any(name in str(entry.what_it_does) for name in project_variables(server.scope.root))
    is_relative = entry.cwd.startswith(".") or has_a_relative_path(entry.command)
    return names_it or (is_relative and not entry.cwd.startswith(("/", "~", "$")))


def _lacks(names: Sequence[str]) -> str:
    return f"it needs {', '.join(names)}, which healthd's environment lacks"
