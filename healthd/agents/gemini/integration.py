"""healthd inside Gemini CLI."""

import json
from collections.abc import Iterator

from fallbacks.formats import Format
from healthd.agents.gemini import own_folder
from healthd.layouts import integration
from healthd.layouts.integration import Commands, Config, Hook, Integration, OwnFile, Part, Server, Site


def _parts(site: Site) -> Iterator[Part]:
    folder = site.root / ".gemini" if site.in_project else own_folder(site.root)
    settings = Config(folder / "settings.json", Format.JSONC)
    yield Commands(folder / "commands", "{name}.toml", "command.toml")
    for event in ("SessionStart", "AfterTool"):
        yield Hook(settings, event, {"name": "healthd", "type": "command", "command": site.hook, "timeout": 10_000}, {})
    if site.in_project:
        # It does not read a project's policies, and a hook that answers "ask" hangs a headless run.
        reason = f"{integration.ASKING} Ask the user to run this command."
        asking = integration.asking_command(json.dumps({"decision": "deny", "reason": reason}))
        handler = {"name": "healthd-consent", "type": "command", "command": asking}
        yield Hook(settings, "BeforeTool", handler, {"matcher": "run_shell_command"})
    else:
        yield OwnFile(folder / "policies/healthd.toml", "gemini-policy.toml", {"pattern": integration.NEEDS_CONSENT})
    # A prompt and a command of one name would both be renamed, which leaves no /diagnose.
    entry = {"command": site.program, "args": ["mcp"], "env": {integration.NO_PROMPTS: "1"}}
    yield Server(settings, ("mcpServers",), entry)


INTEGRATION = Integration("gemini", "Gemini CLI", _parts)
