"""Does a home that the real Claude Code and Codex have built up come back, byte for byte?

Each agent is set up by its own commands, and writes its memory through its own tools, with a stub model. A person adds
skills, hooks and links. Then each agent's folder is deleted and `recover --yes` is run, and the home is also exported
and restored under another path. What is precious is listed here, not taken from healthd. In each restored home, both
agents must again send the model their instructions, skills and memory.
"""

import json
import os
import re
import shutil

from benchmarks.base.figure import Figure
from tests.support.real_agents import Use, isolated, run_agent
from tests.support.trees import skill, tree_of
from tests.support.world import HEALTHD, write

_FOLDERS = (".claude", ".codex", ".agents")
_BY_A_PERSON = {
    ".claude/CLAUDE.md": "Answer as CLAUDE-RULES says.\r\n",
    ".claude/settings.json": '{"permissions": {"deny": ["Bash(curl:*)"]}, "cleanupPeriodDays": 90}\n',
    ".claude/keybindings.json": '{"bindings": []}\n',
    ".claude/agents/reviewer.md": "---\nname: reviewer\ndescription: Reviews.\n---\nReview.\n",
    ".claude/agent-memory/reviewer/MEMORY.md": "- Tabs are frowned on.\n",
    ".claude/commands/ship it.md": "Ship.\n",
    ".claude/rules/français.md": "Écrire en français.\n",
    ".claude/hooks/format.sh": "#!/bin/sh\nexit 0\n",
    ".claude/output-styles/terse.md": "---\nname: terse\n---\nBe terse.\n",
    ".claude/plans/migrate.md": "# Plan\n",
    ".codex/AGENTS.md": "Answer as CODEX-RULES says.\n",
    ".codex/rules/default.rules": 'prefix_rule(pattern=["git", "status"], decision="allow")\n',
    ".codex/prompts/ship.md": "Ship.\n",
    ".codex/work.config.toml": 'model = "stub"\n',
}
_SENT = {
    "claude": ("CLAUDE-RULES", "How to deploy", "How to stowed", "CLAUDE-NOTE"),
    "codex": ("CODEX-RULES", "audit/SKILL.md"),
}


def measure(world, quick):
    precious = _build(world)
    assert (found := world.run("diagnose")).status == 0, found.out
    archive = world.base / "home.tar"
    assert world.run("backup", "export", archive).status == 0
    for name in _FOLDERS:
        shutil.rmtree(world.home / name)
    (world.home / ".claude.json").unlink()
    assert world.json("diagnose")["status"] == "degraded"
    assert world.json("recover", "--yes")["status"] == "healthy"
    yield from _judged(world, "`recover --yes`", precious)
    shutil.rmtree(world.home)
    world.home = world.base / "another home"
    world.home.mkdir()
    os.environ.update(HOME=str(world.home), HEALTHD_HOME=str(world.base / "another state"))
    for command in (["backup", "import", archive], ["restore", "~"]):
        assert world.run(*command).status == 0
    yield from _judged(world, "export, import and `restore ~`", precious)


def _build(world):
    home = world.home
    for name, text in _BY_A_PERSON.items():
        write(home / name, text)
    for name in (".claude/skills/deploy", ".codex/skills/audit", ".agents/skills/shared", "dotfiles/stowed"):
        skill(home / name)
    (home / ".claude/skills/stowed").symlink_to("../../dotfiles/stowed")
    (home / ".claude/skills/shared").symlink_to("../../.agents/skills/shared")
    mine = set(tree_of(home))
    memory = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(world.project)) / "memory"
    notes = {"MEMORY.md": "- [Hours](hours.md): CLAUDE-NOTE\n", "hours.md": "The shop opens at nine.\n"}
    script = [Use("Write", {"file_path": str(memory / name), "content": text}) for name, text in notes.items()]
    run_agent(world, "claude", script, arguments=["--allowedTools", "Write"])
    note = Use("exec_command", {"cmd": "d=$HOME/.codex/memories; /bin/mkdir -p $d; echo '- Nine.' > $d/MEMORY.md"})
    run_agent(world, "codex", [note], arguments=["--sandbox", "danger-full-access"])
    for agent, scope in (("claude", ["--scope", "user"]), ("codex", [])):
        with isolated(world, agent, ["mcp", "add", *scope, "notes", "--", HEALTHD, "mcp"]) as (process, _):
            assert process.wait(120) == 0
    theirs = [".claude.json", ".codex/config.toml", ".codex/memories/MEMORY.md"]
    theirs += [str((memory / name).relative_to(home)) for name in notes]
    tree = tree_of(home)
    return {name: tree[name] for name in (*mine, *theirs)}


def _judged(world, how, precious):
    tree = tree_of(world.home)
    wrong = sorted(name for name, what in precious.items() if tree.get(name) != what)
    if wrong:
        print("Not back:", *wrong)
    count = len(precious)
    yield Figure(f"{how}: precious files and links back, of {count}", count - len(wrong), "files", at_least=count)
    sent = {agent: json.dumps(run_agent(world, agent).requests) for agent in _SENT}
    if unsent := [word for agent, words in _SENT.items() for word in words if word not in sent[agent]]:
        print("Not sent:", *unsent)
    found = [word in sent[agent] for agent, words in _SENT.items() for word in words]
    yield Figure(f"{how}: instructions, skills and notes sent, of {len(found)}", sum(found), "", at_least=len(found))
