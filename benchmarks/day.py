"""One daemon on a home that the real Claude Code made, and a repository with a real BMAD v6 install.

First comes a day's work: every step of `everyday`, and between them sessions of Claude Code that edit and
commit. Then come slips and damage, each with its right outcome. Last, Claude Code shows that its mended hook works.
"""

import json
import random
import sys

from benchmarks.base.figure import Figure
from tests.support import bmad, driven
from tests.support.everyday import steps
from tests.support.everyday.person import Developer
from tests.support.real_agents import Use, run_agent
from tests.support.world import codes, content, write

_STEPS_BETWEEN_SESSIONS = 8
_ALLOWED = ["--allowedTools", "Write,Read,Edit,Bash"]
_OF_BMAD = ("_bmad/*/config.yaml", ".claude/skills/bmad-agent-*/SKILL.md")
_SETTINGS = """{
  "env": {"EDITOR": "vim"},
  "permissions": {
    "deny": ["Read(./.env)"]
  },
  "hooks": {
    "PreToolUse": [
      {
        "matcher": "Glob",
        "hooks": [{"type": "command", "command": "true"}]
      },
      {
        "matcher": "WebFetch|Write",
        "hooks": [{"type": "command", "command": "echo the guard refuses >&2; exit 2"}]
      }
    ]
  },
  "cleanupPeriodDays": 90
}
"""
_SLIPS = {
    "a brace too many": ('    "deny": ["Read(./.env)"]\n  },', '    "deny": ["Read(./.env)"]\n  },\n  }'),
    "an inline object left open": ('"vim"},', '"vim",'),
    "a list never opened": (
        '"hooks": [{"type": "command", "command": "true"',
        '"hooks": {"type": "command", "command": "true"',
    ),
    "a hook left open": ('"true"}]\n      },', '"true"}]\n      ,'),
}


class _BmadDeveloper(Developer):
    def files(self, *patterns):
        return super().files(*patterns) + ([] if patterns else super().files(*_OF_BMAD))


def measure(world, quick):
    store, chance = world.store(), random.Random(1)
    _session(world, "the first")
    me = _BmadDeveloper(world, bmad.real(bmad.V6, world.project), chance)
    me.clock = driven.start(world, me.root).clock
    day = chance.sample(steps.IN_A_PROJECT, _STEPS_BETWEEN_SESSIONS if quick else len(steps.IN_A_PROJECT))
    for number, step in enumerate(day):
        step(me)
        if number % _STEPS_BETWEEN_SESSIONS == 0:
            _session(world, number)
        me.rest()
    changes = store.journal.oldest_first()
    print(*(f"{one.fault} {one.summary}" for one in changes), sep="\n", file=sys.stderr)
    yield Figure("Steps of ordinary work", len(day), "")
    yield Figure("Changes by healthd during them", len(changes), "", at_most=0)
    yield Figure("Warnings about the home", len(_warnings(world, world.home)), "", at_most=0)

    me.git("checkout", me.first_full_commit, "--", ".")
    me.commit()
    me.rest()
    outcomes = {**dict(_in_the_project(world, me)), **dict(_in_the_home(world, me.clock))}
    print(
        *(f"{'right' if is_right else 'WRONG'}: {name}" for name, is_right in outcomes.items()),
        sep="\n",
        file=sys.stderr,
    )
    yield Figure("Faults with the right outcome", sum(outcomes.values()), "", at_least=len(outcomes))


def _session(world, name):
    notes = str(world.project / f"notes/{name}.md")
    script = [
        Use("Write", {"file_path": notes, "content": "A plan.\n"}),
        Use("Edit", {"file_path": notes, "old_string": "A plan", "new_string": "A better plan"}),
        Use("Bash", {"command": "git add notes; git -c user.name=test -c user.email=test commit -qm Notes; true"}),
    ]
    run = run_agent(world, "claude", script, arguments=_ALLOWED)
    assert run.status == 0 and content(notes) == b"A better plan.\n", (run.results, run.err)


def _warnings(world, under):
    findings = world.json("diagnose")["findings"]
    return codes({"findings": [one for one in findings if (one["path"] or "").startswith(str(under))]})


def _in_the_project(world, me):
    def after(path, data):
        path.unlink() if data is None else write(path, data)
        me.rest()
        return content(path)

    for name, pattern, damage in (("deleted", _OF_BMAD[1], None), ("zero-filled", _OF_BMAD[0], bytes(200))):
        whole = content(path := me.file(pattern))
        yield f"a {name} file of BMAD is restored", after(path, damage) == whole
    servers = me.root / ".mcp.json"
    lines = content(servers).splitlines(keepends=True)
    for name, data in {
        "an autosave is left alone": b"".join(lines[:-2]),
        "a comment is not deleted": b"".join([*lines[:2], b'    // "old": {"command": "true"},\n', *lines[2:]]),
        "a section that hides another is not joined unasked": b"".join([*lines[:-2], b'  },\n  "mcpServers": {}\n}\n']),
    }.items():
        yield name, after(servers, data) == data and bool(_warnings(world, servers))
        after(servers, b"".join(lines))


def _in_the_home(world, clock):
    def after(path, text):
        write(path, text)
        clock.let_pass(driven.A_WHILE)
        return path.read_text()

    main = world.home / ".claude.json"
    config = json.loads(main.read_text())
    servers = {name: {"command": "true", "args": "ARGS"} for name in ("notes", "tickets")}
    meant = json.dumps({**config, "mcpServers": servers}, indent=2).replace('"ARGS"', '["serve", "--db", "x.db"]')
    yield "a list of arguments gets its bracket", after(main, meant.replace('["serve"', '"serve"', 1)) == meant
    wiped = after(main, json.dumps({**config, "mcpServers": {}, "projects": {"/work/new": {}}}, indent=2))
    yield "an emptied file gets its newest version", after(main, "") == wiped
    yield "and its wipe stays open", _warnings(world, main) == ["config.wiped"]
    world.run("accept", main)

    settings = world.home / ".claude/settings.json"
    after(settings, _SETTINGS.replace("90", "60"))
    for name, (right, wrong) in _SLIPS.items():
        # Or else the breaker would rightly stop the third repair.
        world.run("accept", settings)
        mended = after(settings, _SETTINGS.replace(right, wrong))
        yield f"{name} is mended", "".join(mended.split()) == "".join(_SETTINGS.split())
    script = [Use("Write", {"file_path": str(world.project / "guarded.md"), "content": "No.\n"})]
    [result] = run_agent(world, "claude", script, arguments=_ALLOWED).results
    yield "Claude Code obeys the mended hook", result.is_error and "the guard refuses" in result.text
