"""A home and a project in which all five agents are set up."""

import json
import os
import time
from types import SimpleNamespace

from tests.support.world import write

SERVERS = {
    name: {"command": "true", "args": ["--label", f"{name} " * 20], "env": {"REGION": "eu"}}
    for name in ("github", "postgres", "sentry")
}
HOOKS = {"PreToolUse": [{"matcher": tool, "hooks": [{"type": "command", "command": "true"}]} for tool in ("A", "B")]}
SETTINGS = {"model": "opus", "permissions": {"allow": ["Read", "Grep", "Edit"], "deny": ["WebFetch"]}, "hooks": HOOKS}
CODEX = '# Mine\nmodel = "gpt"\n' + "".join(
    f'\n# For {name}\n[mcp_servers.{name}]\ncommand = "true"\nargs = {json.dumps(entry["args"])}\n'
    for name, entry in SERVERS.items()
)
SKILL = "---\nname: review\ndescription: Reviews code\n---\n\nRead the diff first.\n"


def prose(title, count=12):
    return f"# {title}\n" + "".join(
        f"\n## Topic {n}\n\nWhat {title} has to say on topic {n}, at some length, café included.\n"
        for n in range(count)
    )


def dumps(value):
    return json.dumps(value, indent=2) + "\n"


def load(path):
    return json.loads(path.read_bytes())


def main_config(**more):
    projects = {f"/work/{n}": {"allowedTools": ["Read"], "hasTrustDialogAccepted": True} for n in range(50)}
    account = {"emailAddress": "dev@example.com"}
    return {"numStartups": 7, "oauthAccount": account, "mcpServers": SERVERS, "projects": projects, **more}


def set_up(world):
    home, project, servers = world.home, world.project, dumps({"mcpServers": SERVERS})
    openclaw = f"// Mine\n{{\n  gateway: {{ mode: 'local' }},\n  mcp: {{ servers: {dumps(SERVERS)} }},\n}}\n"
    files = SimpleNamespace(
        main=write(home / ".claude.json", dumps(main_config())),
        user_settings=write(home / ".claude/settings.json", dumps(SETTINGS)),
        settings=write(project / ".claude/settings.json", dumps(SETTINGS)),
        mcp=write(project / ".mcp.json", servers),
        instructions=write(project / "CLAUDE.md", prose("Shop")),
        subagent=write(project / ".claude/agents/review.md", SKILL),
        skill=write(project / ".claude/skills/review/SKILL.md", SKILL),
        codex=write(home / ".codex/config.toml", CODEX),
        gemini=write(home / ".gemini/settings.json", "// Mine\n" + servers),
        openclaw=write(home / ".openclaw/openclaw.json", openclaw),
        soul=write(home / ".openclaw/workspace/SOUL.md", prose("Soul")),
        memory=write(home / ".openclaw/workspace/MEMORY.md", prose("Memory")),
        cursor=write(project / ".cursor/mcp.json", servers),
    )
    files.main.chmod(0o600)
    return files


def age(path, seconds=3600):
    os.utime(path, (time.time() - seconds,) * 2)


def finding(report, code):
    (found,) = [one for one in report["findings"] if one["code"] == code]
    return found
