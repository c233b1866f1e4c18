"""What `healthd integrate copilot` writes."""

from collections.abc import Iterator
from dataclasses import replace

from fallbacks.formats import Format
from healthd.agents import _loose_json
from healthd.agents.copilot import AGENT, own_folder
from healthd.agents.copilot._files import table_of
from healthd.documents import parsed
from healthd.layouts import integration
from healthd.layouts.integration import Commands, ConfigFile, Destination, Hook, Note, Part, RequiredKey, Server
from healthd.probes.files import exists, read_state

# A `PreToolUse` hook that fails denies the tool, and on a teammate's Windows `command` would go to PowerShell.
_HANDLER = {"type": "command", "powershell": "exit 0", "timeoutSec": 10}


def parts(to: Destination) -> Iterator[Part]:
    folder = to.root / ".github" if to.in_project else own_folder(to.root)
    yield Commands(folder / "skills", "{name}/SKILL.md", integration.SKILL_FORM)
    hooks = ConfigFile(folder / "hooks/healthd.json")
    yield RequiredKey(hooks, "version", 1)
    for event in AGENT.hooks.events:
        yield Hook(hooks, event, {**_HANDLER, "command": to.hook})
    asking = integration.asking_command({"permissionDecision": "ask", "permissionDecisionReason": integration.ASKING})
    yield Hook(hooks, "PreToolUse", {**_HANDLER, "matcher": "Bash", "command": asking})
    entry = {"type": "stdio", "command": to.program, "args": ["mcp"], "tools": ["*"], **to.env}
    if not to.in_project:
        yield Server(ConfigFile(folder / "mcp-config.json", _loose_json.FORMAT), AGENT.mcp, entry)
        return
    servers, shared = folder / "mcp.json", to.root / ".mcp.json"
    table = table_of(parsed(read_state(servers).data, Format.JSON))
    yield Server(ConfigFile(servers), replace(AGENT.mcp, table=table), entry)
    if exists(shared) and b'"healthd"' not in read_state(shared).data:
        yield Note("Copilot CLI reads .mcp.json in place of .github/mcp.json, so copy the entry `healthd` there.")
