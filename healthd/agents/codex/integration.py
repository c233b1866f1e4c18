"""healthd inside Codex."""

import json
from collections.abc import Iterator

from fallbacks.formats import Format
from healthd.agents.codex import own_folder
from healthd.layouts.integration import Commands, Config, Hook, Integration, Limit, OwnFile, Part, Server, Site

# Codex gives a server only the variables that its entry names.
_PASSED_ON = ["HEALTHD_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "CODEX_HOME"]


def _parts(site: Site) -> Iterator[Part]:
    folder = site.root / ".codex" if site.in_project else own_folder(site.root)
    yield Commands(folder / "skills", "{name}/SKILL.md", "skill.md")
    for event in ("SessionStart", "PostToolUse"):
        yield Hook(Config(folder / "hooks.json"), event, {"type": "command", "command": site.hook, "timeout": 10}, {})
    programs = json.dumps(list(dict.fromkeys(["healthd", site.program, site.in_shell])), ensure_ascii=False)
    yield OwnFile(folder / "rules/healthd.rules", "codex.rules", {"programs": programs})
    entry = {"command": site.program, "args": ["mcp"], "env_vars": _PASSED_ON}
    yield Server(Config(folder / "config.toml", Format.TOML), ("mcp_servers",), entry)
    yield Limit("Codex has skills in place of slash commands: type $diagnose, $recover or $fallback.")
    yield Limit("Codex runs a new hook only once you have approved it, with /hooks.")


INTEGRATION = Integration("codex", "Codex", _parts)
