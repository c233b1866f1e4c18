"""Do the real agents find their sessions and memory after a project has moved?

Each agent holds a session, and is given a memory. The project is renamed, and the agent is asked to go on with its
latest session. What the model is then sent tells what was found: first with no repair, in a copy of that home, and
then after `recover --yes`. That is done again with the agent started in the new place before the repair, and for
Claude Code with a path so long that its folder's name ends in a hash.

Codex's sessions do not move, so its session is first resumed once as the finding advises.
"""

import json
import shutil

from benchmarks.base.figure import Figure
from tests.support.moving import enter, furnish, moved_findings, rename
from tests.support.real_agents import run_agent
from tests.support.world import write

_RESUME = {"claude": ["--continue"], "gemini": ["--resume", "latest"], "codex": ["resume", "--last"]}
_FOLDERS = {"claude": ".claude/projects/*", "gemini": ".gemini/tmp/*/"}
_CASES = [
    *((agent, "store", False) for agent in _RESUME),
    *((agent, "store", True) for agent in _FOLDERS),
    ("claude", f"é{'a' * 120}/{'b' * 100}", False),
]


def measure(world, quick):
    cases = _CASES[: 1 if quick else None]
    right = sum(_is_found_again(world, number, *case) for number, case in enumerate(cases))
    yield Figure(
        f"moves after which the agent finds what it had lost, of {len(cases)}", right, "moves", at_least=len(cases)
    )


def _is_found_again(world, number, agent, name, was_started):
    shutil.rmtree(world.home)
    world.home.mkdir()
    enter(world, furnish(world.base / f"case-{number}/my shop"))
    world.commit()
    run_agent(world, agent, prompt="ALPHA")
    wanted = {"ALPHA"}
    if agent in _FOLDERS:
        [folder] = world.home.glob(_FOLDERS[agent])
        write(folder / "memory/MEMORY.md", "- The password of the day is BRAVO.\n")
        wanted.add("BRAVO")
    world.run("diagnose")
    rename(world, name)

    untouched = shutil.copytree(world.home, world.base / f"home-{number}", symlinks=True)
    before = _found(world, agent, _RESUME[agent])
    if was_started:
        run_agent(world, agent, prompt="CHARLIE")
        [new] = set(world.home.glob(_FOLDERS[agent])) - {folder}
        write(new / "memory/MEMORY.md", "- The colour of the day is DELTA.\n")
        wanted.add("DELTA")
    else:
        shutil.rmtree(world.home)
        untouched.rename(world.home)

    told = len(moved_findings(world))
    world.run("recover", "--yes")
    warnings = [one for one in moved_findings(world) if one["severity"] == "warning"]
    if agent == "codex":
        run_agent(world, agent, arguments=["--cd", str(world.project), *_RESUME[agent], "--all"])
    after = _found(world, agent, _the_first_session(world, agent, was_started))
    is_right = not before and told == 1 and not warnings and after == wanted
    case = f"{agent}, moved to {name[:9]}{', and started there' * was_started}"
    print(f"{case}: finds {sorted(before)}, then {sorted(after)}{'' if is_right else ' WRONG'}")
    return is_right


def _the_first_session(world, agent, was_started):
    if not was_started:
        return _RESUME[agent]
    if agent == "gemini":
        return ["--resume", "1"]
    [first] = (one for one in world.home.glob(".claude/projects/*/*.jsonl") if "ALPHA" in one.read_text())
    return ["--resume", first.stem]


def _found(world, agent, arguments):
    sent = json.dumps(run_agent(world, agent, arguments=arguments).requests)
    return {word for word in ("ALPHA", "BRAVO", "DELTA") if word in sent}
