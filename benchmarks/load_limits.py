"""Does healthd name the lines of instructions and memory that the real agent leaves out?

Each case is a set of files whose lines carry numbers. The real agent takes one turn with a stub model, and the numbers
in what the model is sent tell which lines were loaded. healthd is right if it warns of exactly the files with lines
missing, and names the first and the last of those, within one line for OpenClaw, whose findings say "about".
"""

import json
import re
import shutil
from pathlib import Path

from benchmarks.base.figure import Figure
from tests.support.real_agents import run_agent
from tests.support.world import write

_NUMBER = re.compile(r"<(\w\d{5})>")


def measure(world, quick):
    for agent, make in {"claude": _claude, "codex": _codex, "openclaw": _openclaw}.items():
        cases = list(make(world))[: 2 if quick else None]
        right = sum(_is_judged_rightly(world, agent, *case) for case in cases)
        yield Figure(f"{agent}: cases judged as the agent shows, of {len(cases)}", right, "cases", at_least=len(cases))


def _lines(mark, count, width=100, fill="x", start=""):
    """The number is last, so that a line which is cut short counts as missing."""
    return "".join(f"{start}{fill * (width - 9 - len(start))}<{mark}{number:05}>\n" for number in range(count))


def _claude(world):
    index = f"~/.claude/projects/{re.sub('[^a-zA-Z0-9]', '-', str(world.project))}/memory/MEMORY.md"
    long = _lines("M", 230, 20)
    yield "230 lines", {index: long}
    yield "200 lines between blank ones", {index: "\n\n" + _lines("M", 200, 20) + "\n\n"}
    yield "25,000 characters", {index: "x" + _lines("M", 125, 200)}
    yield "25,001 characters", {index: "xx" + _lines("M", 125, 200)}
    yield "accents", {index: _lines("M", 120, 200, "é")}
    yield "emoji", {index: _lines("M", 120, 150, "😀")}
    yield "a BOM and CRLF", {index: "\ufeff" + _lines("M", 150, 200).replace("\n", "\r\n")}
    yield "front matter and a comment", {index: "---\na: b\n---\n<!--\na\n-->\n\n" + long}
    yield "a comment in the middle", {index: _lines("A", 9, 20) + "\n<!-- a\nb -->\n\n" + long}
    yield "a comment in code", {index: "```\n<!-- a\nb -->\n```\n" + long}
    yield "a moved folder", {"~/m/MEMORY.md": long, ".claude/settings.local.json": '{"autoMemoryDirectory": "~/m"}'}
    for scope, folder in {"user": "~/.claude/agent-memory", "local": ".claude/agent-memory-local"}.items():
        subagent = {".claude/agents/r.md": f"---\nname: r\ndescription: d\nmemory: {scope}\n---\nReview.\n"}
        yield f"a subagent's, {scope}", {f"{folder}/r/MEMORY.md": "---\na: b\n---\n" + long, **subagent}, "--agent", "r"
    yield "instructions of 4 MiB", {"CLAUDE.md": _lines("C", 3).ljust(4 * 2**20, "\n")}
    yield "one byte more", {"CLAUDE.md": _lines("C", 3).ljust(4 * 2**20 + 1, "\n")}


def _codex(world):
    long, git = _lines("A", 500), {".git/HEAD": "ref: refs/heads/main\n"}
    trusted = f'[projects."{world.project}"]\ntrust_level = "trusted"\n'
    yield "50,000 bytes", {"AGENTS.md": long}
    yield "32 KiB, and the user's own", {"AGENTS.md": _lines("A", 256, 128), "~/.codex/AGENTS.md": _lines("G", 500)}
    yield "a BOM, CRLF and accents", {"AGENTS.md": "\ufeff" + _lines("A", 300, fill="é").replace("\n", "\r\n")}
    yield "an override", {"AGENTS.md": "Short.\n", "AGENTS.override.md": long}
    yield "a raised limit", {"AGENTS.md": long, "~/.codex/config.toml": "project_doc_max_bytes = 65536\n"}
    own = {".codex/config.toml": "project_doc_max_bytes = 20000\n", "~/.codex/config.toml": trusted}
    yield "a project's own limit", {"AGENTS.md": long, **own}
    yield "another name", {"TEAM.md": long, "~/.codex/config.toml": 'project_doc_fallback_filenames = ["TEAM.md"]\n'}
    yield "a chain", {"AGENTS.md": _lines("A", 200), "a/b/AGENTS.md": _lines("B", 200), **git}, "-C", "a/b"


def _openclaw(world):
    def files(limits=None, **texts):
        config = {"~/.openclaw/openclaw.json": json.dumps({"agents": {"defaults": limits or {}}})}
        return config | {f"~/.openclaw/workspace/{name}.md": text for name, text in texts.items()}

    yield "each file too long", files(SOUL=_lines("S", 300), USER=_lines("U", 60), AGENTS=_lines("A", 300))
    yield "each at its limit", files(SOUL=_lines("S", 200, fill="é"), USER=_lines("U", 40), TOOLS="x" * 30_000)
    parts = {name: _lines(name[0], 180) for name in ("AGENTS", "SOUL", "IDENTITY", "MEMORY")}
    yield "too long in all", files(**parts)
    yield "raised limits", files({"bootstrapMaxChars": 50_000}, MEMORY=_lines("M", 400), USER=_lines("U", 60))
    yield "emoji", files(MEMORY=_lines("M", 150, fill="😀"))
    yield "over 2 MiB", files(MEMORY=_lines("M", 3).ljust(2 * 2**20 + 1, "\n"))


def _is_judged_rightly(world, agent, name, files, *arguments):
    for folder in (world.home, world.project):
        for entry in folder.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    shutil.rmtree(world.state, ignore_errors=True)
    paths = {world.home / at[2:] if at[0] == "~" else world.project / at: text for at, text in files.items()}
    for path, text in paths.items():
        write(path, text)
    sent = json.dumps(run_agent(world, agent, arguments=arguments).requests[-1])
    # Claude Code quotes the first line that it cuts.
    loaded = set(_NUMBER.findall(re.sub(r"starting at line \d+ \(.*?\)", "", sent)))
    missing, said = {}, {}
    for path, text in paths.items():
        marks = [(at, _NUMBER.search(line)) for at, line in enumerate(text.split("\n"), 1)]
        if gone := [at for at, mark in marks if mark and mark[1] not in loaded]:
            missing[str(path)] = gone[0], gone[-1]
    for one in world.json("diagnose")["findings"]:
        if one["code"] == "resource.partly_loaded":
            last = re.search(r"(\d+) (?:is|are) cut", one["message"])
            in_all = paths[Path(one["path"])].rstrip().count("\n") + 1
            said[one["path"]] = one["line"], int(last[1]) if last else in_all
    slack = agent == "openclaw"
    is_right = said.keys() == missing.keys() and all(
        abs(ours - theirs) <= slack for path in said for ours, theirs in zip(said[path], missing[path], strict=True)
    )
    print(f"{agent}, {name}: cut {list(missing.values())}; said {list(said.values())}{'' if is_right else ' WRONG'}")
    return is_right
