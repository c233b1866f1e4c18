"""An MCP config's entry, in the dialect of any agent."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from healthd import places
from healthd.mcp_client.launch import Launch
from healthd.memory import profiles
from healthd.memory.target import Target

HEADER_VARIABLE = "HEALTHD_MEMORY_HEADER"
"""Variables whose names begin so give the proxy a header each, which keeps tokens off its command line."""
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_BARE_VARIABLE = re.compile(r"\$([A-Z_][A-Z0-9_]*)")
_MEMORY_NAME = re.compile(r"(?i)memor(y|ies)|mem0")
_MEMORY_PROGRAM = re.compile(r"(?i)(mcp|server).*memory|memory.*(mcp|server)|mem0")
_BRIDGE = re.compile(r"(supergateway|mcp-remote|mcp-proxy)(@.*)?")
_TRANSPORTS = {"sse": "sse", "http": "http", "streamablehttp": "http"}
_SIGN_IN_KEYS = (
    "oauth",
    "oauth_resource",
    "scopes",
    "auth",
    "authProviderType",
    "headersHelper",
    "http_headers_helper",
)


@dataclass(frozen=True)
class McpEntry(Launch):
    """As the file spells it, with no variable expanded. The proxy, if it is named, is taken off."""

    is_proxied: bool = False
    sign_in: str = ""
    """The key by which the agent gets credentials that the entry does not hold."""

    @property
    def what_it_does(self) -> list[object]:
        return [self.command, self.env, self.cwd, self.url, self.headers]

    def is_memory(self, name: str) -> bool:
        words = [os.path.basename(word) for word in self.command if " " not in os.path.basename(word)]
        return bool(
            self.is_proxied
            or _MEMORY_NAME.search(name)
            or any(map(_MEMORY_PROGRAM.search, words))
            or profiles.launched_as(self.url or " ".join(self.command))
        )

    def target(self, root: Path, variables: Mapping[str, str]) -> tuple[Target, list[str]]:
        """With the names of the variables that it needs and `variables` lacks."""
        expander = Expander({**variables, "workspaceFolder": str(root), "CLAUDE_PROJECT_DIR": str(root)})
        env = {name: expander.value(value) for name, value in self.env.items()}
        # The proxy and the bridges expand their headers themselves, from the entry's own variables.
        for_headers = Expander({**expander.variables, **env}, expander.missing)
        is_shell = "-c" in self.command
        target = Target(
            tuple(map((Expander(expander.variables) if is_shell else expander).word, self.command)),
            env,
            os.path.normpath(root / os.path.expanduser(expander.word(self.cwd))),
            expander.word(self.url),
            self.transport,
            {name: for_headers.value(value) for name, value in self.headers.items()},
            self.profile,
            tuple(env),
        )
        return target, sorted(expander.missing - env.keys() | {name for name in env if env[name] == f"${{{name}}}"})


class Expander:
    """A variable that is not set stays as it is written."""

    def __init__(self, variables: Mapping[str, str], missing: set[str] | None = None) -> None:
        self.variables = variables
        self.missing = set() if missing is None else missing

    def word(self, text: str) -> str:
        return _VARIABLE.sub(self._replace, text)

    def value(self, text: str) -> str:
        """Some agents also take `$NAME`, as the last word of a value."""
        head, space, last = text.rpartition(" ")
        bare = _BARE_VARIABLE.fullmatch(last)
        return self.word(f"{head}{space}${{{bare[1]}}}" if bare else text)

    def _replace(self, found: re.Match[str]) -> str:
        name, default = found.groups()
        value = self.variables.get(
            name, places.user_home() if name == "userHome" and "HOME" in self.variables else None
        )
        if default is not None:
            return value or default
        if value is None:
            self.missing.add(name)
        return found[0] if value is None else value


def read_entry(table: Any) -> McpEntry | None:
    """None if it is switched off, or names no server."""
    if not isinstance(table, dict) or table.get("disabled") is True or table.get("enabled") is False:
        return None
    named = table.get("type") or table.get("transport") or ("http" if table.get("httpUrl") else "")
    transport = _TRANSPORTS.get(re.sub(r"[-_]", "", str(named).lower()), "")
    url = next((table[key] for key in ("httpUrl", "url", "serverUrl") if table.get(key)), "")
    command, profile = _command(table), str(table.get("profile") or "")
    if isinstance(url, str) and url and (transport or not command):
        return McpEntry(url=url, transport=transport, headers=_headers(table), profile=profile, sign_in=_sign_in(table))
    if not command:
        return None
    env = _strings(table.get("env") or table.get("environment"))
    return with_bridge(_without_proxy(McpEntry(command, env, str(table.get("cwd") or ""), profile=profile)))


def with_bridge(entry: McpEntry) -> McpEntry:
    """Add the URL, where the command only carries stdio to one."""
    words = entry.command
    url = next((word for word in words if word.startswith(("http://", "https://"))), "")
    if not url or "--stdio" in words or not any(_BRIDGE.fullmatch(os.path.basename(word)) for word in words):
        return entry
    headers = header_table(_values(words, "--header"))
    headers.update(("Authorization", f"Bearer {token}") for token in _values(words, "--oauth2Bearer"))
    transport = "sse" if "--sse" in words else "http" if "--streamableHttp" in words else ""
    return replace(entry, url=url, transport=transport, headers=headers)


def header_table(lines: Iterator[str] | Sequence[str]) -> dict[str, str]:
    return {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}


def headers_in(env: Mapping[str, str]) -> list[str]:
    return [env[name] for name in sorted(env) if name.startswith(HEADER_VARIABLE)]


def _without_proxy(entry: McpEntry) -> McpEntry:
    words = entry.command
    at = next((n for n in range(1, len(words)) if words[n : n + 2] == ("memory", "proxy")), 0)
    if not any("healthd" in os.path.basename(word) for word in words[:at]):
        return entry
    rest = words[at + 2 :]
    own, inner = (rest[: rest.index("--")], rest[rest.index("--") + 1 :]) if "--" in rest else (rest, ())
    env = {name: value for name, value in entry.env.items() if not name.startswith("HEALTHD_")}
    profile, url, transport = (next(_values(own, flag), "") for flag in ("--profile", "--url", "--transport"))
    headers = header_table([*headers_in(entry.env), *_values(own, "--header")])
    if not inner and not url:
        return entry
    return McpEntry(inner, env, entry.cwd, url, transport, headers, profile, is_proxied=True)


def _values(words: Sequence[str], flag: str) -> Iterator[str]:
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word == flag:
            yield following
        elif word.startswith(f"{flag}="):
            yield word.partition("=")[2]


def _command(table: Mapping[str, Any]) -> tuple[str, ...]:
    command, arguments = table.get("command"), table.get("args") or []
    if isinstance(command, str) and " " in command and not arguments and not command.startswith(("/", ".", "$")):
        try:
            command = shlex.split(command)
        except ValueError:
            return ()
    words = command if isinstance(command, list) else [command] if isinstance(command, str) and command else []
    return tuple(map(str, [*words, *arguments])) if words and isinstance(arguments, list) else ()


def _headers(table: Mapping[str, Any]) -> dict[str, str]:
    headers = {**_strings(table.get("headers")), **_strings(table.get("http_headers"))}
    headers.update((name, f"${{{variable}}}") for name, variable in _strings(table.get("env_http_headers")).items())
    if variable := table.get("bearer_token_env_var"):
        headers["Authorization"] = f"Bearer ${{{variable}}}"
    return headers


def _sign_in(table: Mapping[str, Any]) -> str:
    def is_on(value: Any) -> bool:
        return value.get("enabled") is not False if isinstance(value, dict) else bool(value)

    return next((key for key in _SIGN_IN_KEYS if is_on(table.get(key))), "")


def _strings(table: Any) -> dict[str, str]:
    pairs = table.items() if isinstance(table, dict) else ()
    return {str(name): str(value).lower() if isinstance(value, bool) else str(value) for name, value in pairs}
