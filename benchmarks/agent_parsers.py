"""Does healthd judge a file as the agent itself does?

Each sample is written into an empty home, and given to the real program from npm and to `healthd diagnose`. The
programs run in a network namespace with no route out. An agent accepts a config if it lists the server in it, and
a subagent or skill if it lists its name. healthd accepts a file if it has no warning about it. The samples are
model-written, and each disagreement is printed. Cursor is not on npm.

It needs `unshare` and about 1.5 GB of packages.

These differences are known:

- Claude Code and Codex skip a byte order mark in a config. healthd warns, because other readers reject it.
- Claude Code offers a skill with broken front matter, or no `description`, as a slash command, but does not list it as
  a skill. healthd warns.
- An open `[` or quote in front matter is a warning, though some agents take the value as text.
- OpenClaw leaves out a skill with a value such as `[a] [b]`, which the others take as text. healthd does not warn.
"""

import os
import re
import shutil
import subprocess

from benchmarks.base.figure import Figure
from tests.support.real_agents import PACKAGES, install, path_with, without_network
from tests.support.world import write

_JSON = '{"mcpServers": {"zzserver": {"command": "true"}}}'
_TOML = '[mcp_servers.zzserver]\ncommand = "true"\n'
_JSON5 = '{"mcp": {"servers": {"zzserver": {"command": "true"}}}}'
_FRONT_MATTER = {
    "plain": "---\nname: @\ndescription: Does it\n---\n",
    "crlf": "---\r\nname: @\r\ndescription: Does it\r\n---\r\n",
    "bom": "\ufeff---\nname: @\ndescription: Does it\n---\n",
    "colons": "---\nname: @\ndescription: Use when: this: or that\n---\n",
    "hint": "---\nname: @\ndescription: Does it\nargument-hint: [a] [b]\n---\n",
    "nameless": "---\ndescription: Does it\n---\n",
    "undescribed": "---\nname: @\n---\n",
    "absent": "",
    "late": "\n---\nname: @\ndescription: Does it\n---\n",
    "unclosed": "---\nname: @\ndescription: Does it\n",
    "openquote": '---\nname: @\ndescription: "Does it\n---\n',
    "openlist": "---\nname: @\ndescription: Does it\ntools: [Read, Grep\n---\n",
    "tab": "---\nname: @\ndescription: Does it\n\ttools: Read\n---\n",
}
_CLAUDE_START = ["-p", "hi", "--output-format", "stream-json", "--verbose"]
# The command that lists servers, the config with a sample, and where listed Markdown lies.
_AGENTS = {
    "claude": (
        ["mcp", "list"],
        (".claude.json", _JSON),
        {".claude/agents/@.md": _CLAUDE_START, ".claude/skills/@/SKILL.md": _CLAUDE_START},
    ),
    "codex": (
        ["mcp", "list"],
        (".codex/config.toml", _TOML),
        {".codex/skills/@/SKILL.md": ["debug", "prompt-input"]},
    ),
    "gemini": (
        ["mcp", "list"],
        (".gemini/settings.json", _JSON),
        {".gemini/skills/@/SKILL.md": ["skills", "list"]},
    ),
    "openclaw": (
        ["mcp", "list"],
        (".openclaw/openclaw.json", _JSON5),
        {".openclaw/workspace/skills/@/SKILL.md": ["skills", "list", "--json"]},
    ),
}


def measure(world, quick):
    for agent, (list_servers, (config, sample), listed) in _AGENTS.items():
        if quick and agent != "codex":
            continue
        agreed = {}
        for name, data in _configs(sample).items():
            path = write(_emptied(world) / config, data)
            ours = str(path) not in _rejected(world)
            agreed[f"config: {name}"] = ours == ("zzserver" in _output(world, agent, list_servers))
        for pattern, arguments in listed.items():
            paths = {name: world.home / pattern.replace("@", f"zz{name}") for name in _FRONT_MATTER}
            _emptied(world)
            for name, path in paths.items():
                write(path, _FRONT_MATTER[name].replace("@", f"zz{name}") + "Body\n")
            rejected, output = _rejected(world), _output(world, agent, arguments)
            for name, path in paths.items():
                # A complaint about the file has the name too, but in a path.
                is_listed = re.search(rf"zz{name}(?![\w/.])", output) is not None
                agreed[f"{pattern}: {name}"] = (str(path) not in rejected) == is_listed
        others = "; ".join(name for name, same in agreed.items() if not same) or "none"
        yield Figure(f"{PACKAGES[agent]} (differs on: {others})", sum(agreed.values()), f"of {len(agreed)} alike")


def _configs(sample):
    """The shapes that users report, and the points on which dialects differ."""
    is_toml = sample is _TOML
    shapes = {
        "plain": sample,
        "crlf": sample.replace("\n", "\r\n") + "\r\n",
        "bom": "\ufeff" + sample,
        "utf-16": sample.encode("utf-16"),
        "cut": sample[:-5],
        "nuls": "\0" * 40,
        "stray bracket": sample + "]",
        "comment": ("# a\n" if is_toml else "// a\n") + sample,
    }
    if is_toml:
        lines = {"twice": 'command = "a"', "backslashes": 'cwd = "C:\\Users"', "toml 1.1": 'env = { A = "b",\n}'}
        return shapes | {name: f"{sample}{line}\n" for name, line in lines.items()}
    twice = f"{sample[:-1]}, {sample[1:]}"
    return shapes | {"empty": "", "trailing comma": sample[:-1] + ",}", "tail": sample + sample[-20:], "twice": twice}


def _emptied(world):
    for folder in (world.home, world.state):
        shutil.rmtree(folder, ignore_errors=True)
    world.home.mkdir()
    return world.home


def _rejected(world):
    return {one["path"] for one in world.json("diagnose")["findings"] if one["severity"] in ("warning", "critical")}


def _output(world, agent, arguments):
    command = [*without_network(), install(agent), *arguments]
    environment = {"HOME": str(world.home), "PATH": f"{path_with(world)}:{os.defpath}"}
    done = subprocess.run(command, env=environment, input="", capture_output=True, text=True, timeout=120)
    # An error may quote the file, so it lists nothing. Claude Code lists what it loaded before it fails to sign in.
    lines = (done.stdout + done.stderr).splitlines() if done.returncode == 0 else done.stdout.splitlines()[:1]
    return "\n".join(line for line in lines if done.returncode == 0 or '"subtype":"init"' in line)
