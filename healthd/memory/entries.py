"""What an MCP entry means to memory: whether it names a memory server, and whether it calls healthd's proxy."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from healthd.agents import project_variables
from healthd.mcp_entries.entry import McpEntry, flag_values, header_table, read_entry, with_bridge
from healthd.memory import profiles
from healthd.memory.target import Target

HEADER_VARIABLE = "HEALTHD_MEMORY_HEADER"
"""Variables whose names begin so give the proxy a header each, which keeps tokens off its command line."""
_MEMORY_NAME = re.compile(r"(?i)memor(y|ies)|mem0")
_MEMORY_PROGRAM = re.compile(r"(?i)(mcp|server).*memory|memory.*(mcp|server)|mem0")


@dataclass(frozen=True)
class MemoryEntry(McpEntry):
    """If the entry calls the proxy, this describes the server behind it."""

    is_proxied: bool = False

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
        launch, missing = self.expanded(root, {**variables, **project_variables(root)})
        return Target(**vars(launch), declared=tuple(launch.env)), missing


def read_memory_entry(table: Any) -> MemoryEntry | None:
    entry = read_entry(table)
    return with_bridge(_behind_proxy(entry) or MemoryEntry(**vars(entry))) if entry else None


def headers_in(env: Mapping[str, str]) -> list[str]:
    return [env[name] for name in sorted(env) if name.startswith(HEADER_VARIABLE)]


def _behind_proxy(entry: McpEntry) -> MemoryEntry | None:
    words = entry.command
    at = next((n for n in range(1, len(words)) if words[n : n + 2] == ("memory", "proxy")), 0)
    if not any("healthd" in os.path.basename(word) for word in words[:at]):
        return None
    rest = words[at + 2 :]
    own, inner = (rest[: rest.index("--")], rest[rest.index("--") + 1 :]) if "--" in rest else (rest, ())
    env = {name: value for name, value in entry.env.items() if not name.startswith("HEALTHD_")}
    profile, url, transport = (next(flag_values(own, flag), "") for flag in ("--profile", "--url", "--transport"))
    headers = header_table([*headers_in(entry.env), *flag_values(own, "--header")])
    if not inner and not url:
        return None
    return MemoryEntry(inner, env, entry.cwd, url, transport, headers, profile, is_proxied=True)
