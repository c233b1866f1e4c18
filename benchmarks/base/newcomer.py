"""A home as a newcomer has it: three real agents that have worked in four projects, and no healthd."""

import shutil
import subprocess
import sys

from tests.support import needs
from tests.support.memory.rig import REFERENCE, VERSION
from tests.support.real_agents import isolated, run_agent
from tests.support.trees import skill
from tests.support.world import ORIGINAL_ENVIRONMENT, REPOSITORY, write

AGENTS = ("claude", "codex", "gemini")
_PROJECTS = {"my shop": "claude", "blög": "claude", "notes": "codex", "wiki": "gemini"}
_INSTRUCTIONS = {"claude": "CLAUDE.md", "codex": "AGENTS.md", "gemini": "GEMINI.md"}


def build_home(world):
    """Returns the projects. Only the agents themselves say where those are."""
    server = [str(needs.npm_install(f"{REFERENCE}@{VERSION}") / ".bin/mcp-server-memory")]
    variable = f"MEMORY_FILE_PATH={world.home}/memory.jsonl"
    world.project = world.home
    for agent, arguments in {
        "claude": ["--scope", "user", "memory", "--env", variable, "--", *server],
        "codex": ["memory", "--env", variable, "--", *server],
        "gemini": ["--scope", "user", "--env", variable, "memory", *server],
    }.items():
        with isolated(world, agent, ["mcp", "add", *arguments]) as (process, _):
            assert process.wait(120) == 0, process.stderr.read()
    return [work_in(world, name, agent) for name, agent in _PROJECTS.items()]


def work_in(world, name, agent):
    world.project = world.home / "code" / name
    write(world.project / _INSTRUCTIONS[agent], f"# {name}\n\nRun the tests before you commit.\n")
    world.commit()
    skill(world.project / f".{agent}/skills/deploy")
    assert (run := run_agent(world, agent)).status == 0, run.err
    return world.project


def build_wheels(world):
    """A folder with healthd's wheel, and those of its locked dependencies."""

    def download(folder):
        _pip("wheel", "--wheel-dir", folder, "--requirement", REPOSITORY / "requirements.lock")

    lock = (REPOSITORY / "requirements.lock").read_text()
    wheels = shutil.copytree(needs.cached(needs.cache_name("wheels", [lock]), download), world.base / "wheels")
    _pip("wheel", "--wheel-dir", wheels, "--no-deps", "--no-build-isolation", REPOSITORY)
    return wheels


def _pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], env=ORIGINAL_ENVIRONMENT, check=True)
