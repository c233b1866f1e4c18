"""One server's entry, in the usual shape: `command`, `args`, `env` and `cwd`, or `url` and `headers`."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from healthd.documents import at, table_at
from healthd.mcp_client.messages import Json
from healthd.mcp_client.transport import Launch
from healthd.system import places
from healthd.variables import MCP, expand

Entry = TypeVar("Entry", bound=Launch)
_BARE_VARIABLE = re.compile(r"\$([A-Z_][A-Z0-9_]*)")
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
_OF_A_URL = (
    "url",
    "httpUrl",
    "serverUrl",
    "transport",
    "headers",
    "http_headers",
    "env_http_headers",
    "bearer_token_env_var",
)


@dataclass(frozen=True)
class McpEntry(Launch):
    """As the file spells it, with no variable expanded."""

    sign_in: str = ""
    """The key by which the agent gets credentials that the entry does not hold."""

    @property
    def what_it_does(self) -> list[object]:
        return [self.command, self.env, self.cwd, self.url, self.headers]

    def expanded(self, root: Path, variables: Mapping[str, str]) -> tuple[Launch, list[str]]:
        """With the names of the variables that it needs and `variables` lacks."""
        missing: set[str] = set()
        env = {name: expand_value(value, variables, missing) for name, value in self.env.items()}
        # The proxy and the bridges expand their headers themselves, from the entry's own variables.
        headers = {name: expand_value(value, {**variables, **env}, missing) for name, value in self.headers.items()}
        is_shell = "-c" in self.command
        command = tuple(_expand_word(word, variables, None if is_shell else missing) for word in self.command)
        cwd = os.path.normpath(root / os.path.expanduser(_expand_word(self.cwd, variables, missing)))
        url = _expand_word(self.url, variables, missing)
        launch = Launch(command, env, cwd, url, self.transport, headers, self.profile)
        return launch, sorted(missing - env.keys() | {name for name in env if env[name] == f"${{{name}}}"})


def expand_value(text: str, variables: Mapping[str, str], missing: set[str] | None = None) -> str:
    """Some agents also take `$NAME`, as the last word of a variable's or a header's value."""
    head, space, last = text.rpartition(" ")
    bare = _BARE_VARIABLE.fullmatch(last)
    return _expand_word(f"{head}{space}${{{bare[1]}}}" if bare else text, variables, missing)


def _expand_word(text: str, variables: Mapping[str, str], missing: set[str] | None) -> str:
    if "userHome" in text and "HOME" in variables:
        variables = {"userHome": places.user_home(), **variables}
    return expand(text, variables, MCP, missing)


def is_switched_off(table: Any) -> bool:
    return at(table, "disabled") is True or at(table, "enabled") is False


def read_entry(table: Any) -> McpEntry | None:
    """None if it is switched off, or names no server."""
    if not isinstance(table, dict) or is_switched_off(table):
        return None
    named = table.get("type") or table.get("transport") or ("http" if table.get("httpUrl") else "")
    transport = _TRANSPORTS.get(re.sub(r"[-_]", "", str(named).lower()), "")
    url = next((table[key] for key in ("httpUrl", "url", "serverUrl") if table.get(key)), "")
    command, profile = _command(table), str(table.get("profile") or "")
    if isinstance(url, str) and url and (transport or not command):
        return McpEntry(url=url, transport=transport, headers=_headers(table), profile=profile, sign_in=_sign_in(table))
    env = _strings(table.get("env") or table.get("environment"))
    return McpEntry(command, env, str(table.get("cwd") or ""), profile=profile) if command else None


def with_command(table: Json, words: Sequence[str]) -> Json:
    return {**table, "command": words[0], "args": list(words[1:])}


def with_variables(table: Json, env: Mapping[str, str]) -> Json:
    return {**table, "env": {**table.get("env", {}), **env}} if env else table


def without_variable(table: Json, name: str) -> Json:
    """An empty `env` or `args` goes too."""
    env = {other: value for other, value in table.get("env", {}).items() if other != name}
    return {key: value for key, value in {**table, "env": env}.items() if value or key not in ("env", "args")}


def url_entry(launch: Launch) -> Json:
    return {"type": launch.transport or "http", "url": launch.url, "headers": dict(launch.headers)}


def url_to_command(table: Json, words: Sequence[str], env: Mapping[str, str]) -> Json:
    """The entry of a URL, changed to run a command. Keys that say nothing of the URL stay."""
    kept = {key: "stdio" if key == "type" else value for key, value in table.items() if key not in _OF_A_URL}
    # An agent that names variables in this way hands a server only those that it is told to.
    passed = [*table.get("env_http_headers", {}).values(), *filter(None, [table.get("bearer_token_env_var")])]
    return with_command(kept, words) | {key: value for key, value in (("env", env), ("env_vars", passed)) if value}


def with_bridge(entry: Entry) -> Entry:
    """Add the URL, where the command only carries stdio to one."""
    words = entry.command
    url = next((word for word in words if word.startswith(("http://", "https://"))), "")
    if not url or "--stdio" in words or not any(_BRIDGE.fullmatch(os.path.basename(word)) for word in words):
        return entry
    headers = header_table(flag_values(words, "--header"))
    headers.update(("Authorization", f"Bearer {token}") for token in flag_values(words, "--oauth2Bearer"))
    transport = "sse" if "--sse" in words else "http" if "--streamableHttp" in words else ""
    return replace(entry, url=url, transport=transport, headers=headers)


def header_table(lines: Iterable[str]) -> dict[str, str]:
    return {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}


def flag_values(words: Sequence[str], flag: str) -> Iterator[str]:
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
    pairs = table_at(table).items()
    return {str(name): str(value).lower() if isinstance(value, bool) else str(value) for name, value in pairs}
