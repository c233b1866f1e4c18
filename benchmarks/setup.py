"""Does one command protect a newcomer's home, and does `setup --remove` give it back?

healthd is installed from a wheel. The real Claude Code, Codex and Gemini CLI have each added a memory server by their
own command, and have worked in four projects with a stub model. After `setup`, each must be able to call healthd
and its memory server. No service manager runs here: `reboot` has that part.
"""

import json
import os
import shutil
import subprocess
import sys
import time

from benchmarks.base.figure import Figure
from benchmarks.base.newcomer import AGENTS, build_home, build_wheels, work_in
from tests.support.real_agents import Use, path_with, plain_tools, run_agent, without_network
from tests.support.trees import tree_of
from tests.support.world import wait_for

# With no person at hand, an agent has to be told to wait for its servers, and to allow their tools.
_WITH_TOOLS = {
    "claude": ["--allowedTools", "mcp__memory", "mcp__healthd"],
    "codex": [f"--config=mcp_servers.{name}.required=true" for name in ("memory", "healthd")],
    "gemini": ["--yolo"],
}


def measure(world, quick):
    projects, venv, wheels = build_home(world), world.base / "venv", build_wheels(world)
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run(
        [venv / "bin/pip", "install", "--quiet", "--no-index", "--find-links", wheels, "healthd"], check=True
    )
    environment = {"HOME": str(world.home), "PATH": f"{venv}/bin:{path_with(world, *AGENTS)}:{plain_tools(world)}"}
    program = [*without_network(), venv / "bin/healthd"]

    def healthd(*words):
        done = subprocess.run([*program, *words], env=environment, cwd=world.home, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def registered():
        return {one["path"] for one in json.loads(healthd("status", "--json"))["workspaces"]}

    before, began = _outside_healthd(world), time.monotonic()
    print(healthd("setup", "--yes", "--no-service"))
    yield Figure("`setup`", time.monotonic() - began, "s", at_most=60)
    assert registered() == set(map(str, projects)), registered()
    print(healthd("setup", "--remove", "--no-service"))
    after = _outside_healthd(world)
    changed = sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
    yield Figure(f"Files that differ after `--remove`, of {len(before)}", len(changed), " ".join(changed), at_most=0)

    healthd("setup", "--yes", "--no-service")
    world.start([*program, "run"], env=environment, cwd=world.home, stderr=subprocess.DEVNULL)
    sent = []
    for agent in AGENTS:
        project = work_in(world, f"new for {agent}", agent)
        script = [Use("search_nodes", {"query": "hours"}), Use("diagnose", {})]
        memory, report = run_agent(world, agent, script, arguments=_WITH_TOOLS[agent]).results
        sent.append("entities" in memory.text and "healthy" in report.text)
        wait_for(lambda project=project: str(project) in registered(), f"{project} to be taken up", 60, every=0.5)
        projects.append(project)
    yield Figure("Agents that can call healthd and their memory", sum(sent), "", at_least=len(AGENTS))
    assert json.loads(healthd("diagnose", "--all", "--json"))["status"] == "healthy"
    back = 0
    for folder in (folder for project in projects for folder in project.glob(".[cg][loe]*")):
        whole = tree_of(folder)
        shutil.rmtree(folder)
        healthd("restore", folder)
        back += tree_of(folder) == whole
    yield Figure("Projects whose deleted agent's folder came back", back, "", at_least=len(projects))


def _outside_healthd(world):
    own = (".local/state/healthd", ".config/healthd")
    return {name: one for name, one in tree_of(world.home).items() if not os.fspath(name).startswith(own)}
