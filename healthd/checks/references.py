"""What hooks, MCP servers and imports name is there, and can be run."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from healthd.checks import Check
from healthd.layouts.commands import CommandReader
from healthd.layouts.declarations import Reference
from healthd.mcp_entries.config import McpConfig
from healthd.mcp_entries.entry import is_switched_off
from healthd.model import Finding, FindingWith
from healthd.model.codes import agents, guard
from healthd.probes.files import signature
from healthd.workspace.scope import Memo, Scope

_OF_SERVERS = Memo[dict[tuple[Path, tuple[str, ...]], tuple[int | None, list[Reference]]]](dict)


def _applies(scope: Scope) -> bool:
    configs = scope.inventory.declared(McpConfig)
    return any(one.is_sure for one in scope.inventory.declared(Reference)) or any(
        _of_servers(scope, config) for config in configs
    )


@Check("references", "resources", applies=_applies, after_change=True)
def check_references(scope: Scope) -> Iterator[Finding]:
    """Hook scripts, MCP servers' commands and imported files are there, and can be run."""
    references = [one for one in scope.inventory.declared(Reference) if one.is_sure]
    references += [one for config in scope.inventory.declared(McpConfig) for one in _of_servers(scope, config)]
    return reference_findings(scope, references)


def reference_findings(scope: Scope, references: Iterable[Reference]) -> Iterator[Finding]:
    # One finding for each file, and running it asks more of it than reading it.
    for reference in {one.target: one for one in sorted(references, key=lambda one: one.is_run)}.values():
        if finding := _judge(scope, reference):
            yield finding


def _judge(scope: Scope, reference: Reference) -> Finding | None:
    target = reference.target
    named = f"{scope.show(reference.source)} names {scope.show(target)} for {reference.purpose}, but"
    if not target.is_absolute():
        if shutil.which(target):
            return None
        return Finding(guard.PROGRAM_NOT_FOUND, f"{named} it is not on healthd's PATH.", reference.source)
    try:
        status = os.stat(target)
    except (FileNotFoundError, NotADirectoryError):
        guarded = scope.inventory.resources.get(str(target))
        # The loss of a required file has a finding already, with the ways to bring it back.
        if guarded and guarded.required:
            return None
        return Finding(agents.REFERENCE_MISSING, f"{named} it is not there.", target)
    except (OSError, ValueError):
        return None
    if not reference.is_run:
        return None
    if not stat.S_ISREG(status.st_mode):
        return Finding(agents.REFERENCE_MISSING, f"{named} that is not a file.", target)
    if os.access(target, os.X_OK):
        return None
    return FindingWith(agents.REFERENCE_NOT_EXECUTABLE, f"{named} it is not executable.", target, evidence=status)


def _of_servers(scope: Scope, config: McpConfig) -> list[Reference]:
    """While the file is damaged or half written, what it named before stands."""
    key, now = (config.path, config.table), signature(config.path)
    seen, references = _OF_SERVERS[scope].get(key, (None, []))
    if now != seen:
        if (servers := config.entries_if_sound()) is not None:
            references = list(_commands(scope, config, servers))
        _OF_SERVERS[scope][key] = (now, references)
    return references


def _commands(scope: Scope, config: McpConfig, servers: dict[str, object]) -> Iterator[Reference]:
    reader = CommandReader(config.path, None if scope.is_home else scope.root)
    for name, entry in servers.items():
        if not is_switched_off(entry):
            yield from (one for one in reader.entry(entry, f"the MCP server {name}") if one.is_sure)
