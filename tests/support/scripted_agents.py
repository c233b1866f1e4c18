"""Programs that answer healthd's questions in the words of the real agents, for tests that cannot afford those."""

import json
import os
import sys

from tests.support.world import write

_SCRIPT = """\
#!{python} -IS
import json, os, pathlib, sys, time, tomllib
arguments, home = sys.argv[1:], pathlib.Path(os.environ["HOME"])
copies = {{str(path): path.read_text() for path in home.parent.rglob("*") if path.suffix in (".json", ".toml")}}
with open({log!r}, "a") as log:
    call = {{"arguments": arguments, "environment": dict(os.environ), "copies": copies, "pid": os.getpid()}}
    print(json.dumps(call), file=log)
refused = {refused!r}
{body}
"""
_CODEX = """\
config = tomllib.loads((home / ".codex/config.toml").read_text()) if arguments[0] != "execpolicy" else {}
if arguments[0] == "features":
    for key in refused:
        if key in config:
            sys.exit(f"Error: failed to load\\n\\nCaused by:\\n    no longer supported\\n    in `{key}`\\n")
elif arguments[0] == "app-server":
    for key in (key for key in config if key.startswith("unheard")):
        print(f"  user ({home}/.codex/config.toml): `{key}` is ignored.", file=sys.stderr)
    sys.exit("Error: no transport configured")
"""
_OPENCLAW = """\
config = json.loads((home / ".openclaw/openclaw.json").read_text())
if arguments[0] == "worktrees":
    sys.exit("Legacy config keys detected:\\n  - : Aliases were retired." if "legacy" in config else "Problem:")
unknown = ", ".join(f'"{key}"' for key in config if key in (*refused, "legacy"))
issues = [{"path": "<root>", "message": f"Unrecognized keys: {unknown}"}] if unknown else []
if "slots" in config.get("plugins", {}):
    issues.append({"path": "plugins.slots.memory", "message": "plugin not found: mine"})
if "$" in config.get("gateway", {}).get("mode", ""):
    issues.append({"path": "gateway.mode", "message": "Invalid input", "allowedValues": ["local", "remote"]})
if len(config.get("agents", {}).get("list", ())) > 1 and "ownership" not in config["agents"]:
    issues.append({"path": "agents.ownership", "message": "multi-agent rosters require an owner"})
if not issues and "streamMode" in config.get("channels", {}).get("telegram", {}):
    issues.append({"path": "channels.telegram", "message": 'must not have additional properties: "streamMode"'})
print(json.dumps({"valid": not issues, "issues": issues}))
"""


class ScriptedAgent:
    def __init__(self, world, monkeypatch, name, folder=None):
        self._name, self._log = name, world.base / f"{name}.calls"
        self.program = (folder or world.base / "agents") / name
        monkeypatch.setenv("PATH", f"{self.program.parent}{os.pathsep}{os.environ['PATH']}")
        self.install()

    def install(self, *refused, body=None):
        """A release that refuses these top-level keys."""
        body = body or {"codex": _CODEX, "openclaw": _OPENCLAW}[self._name]
        script = _SCRIPT.format(python=sys.executable, log=str(self._log), refused=refused, body=body)
        new = write(self.program.with_suffix(".new"), script)
        new.chmod(0o755)
        new.replace(self.program)

    @property
    def calls(self):
        return [json.loads(line) for line in self._log.read_text().splitlines()] if self._log.exists() else []
