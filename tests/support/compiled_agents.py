"""The real OpenCode and Copilot CLI, which each ship as one program, run as `real_agents` runs the others."""

import json
from pathlib import Path

from tests.support import needs
from tests.support.real_agents import URL, Run, isolated, plain_tools
from tests.support.world import HEALTHD

PACKAGES = {"opencode": "opencode-ai@1.19.5", "copilot": "@github/copilot@1.0.102"}
_MODEL = "claude-sonnet-4-5"
_VARIABLES = {
    "opencode": {
        "OPENCODE_CONFIG_CONTENT": json.dumps(
            {"provider": {"anthropic": {"options": {"baseURL": f"{URL}/v1", "apiKey": "stub"}}}}
        ),
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        # It installs its plugins' library at each start, and would wait a minute for the registry.
        "npm_config_offline": "true",
    },
    "copilot": {
        "COPILOT_PROVIDER_BASE_URL": URL,
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_API_KEY": "stub",
        "COPILOT_MODEL": _MODEL,
        "COPILOT_OFFLINE": "true",
    },
}
_ONE_TURN = {"opencode": ["run", "-m", f"anthropic/{_MODEL}"], "copilot": ["-p"]}


def tools(world):
    """A PATH with healthd, the `grep` of its consent hook, and no agent."""
    folder = plain_tools(world)
    for program in (needs.need_program("grep"), HEALTHD):
        if not (link := folder / Path(program).name).exists():
            link.symlink_to(program)
    return str(folder)


def run_turn(world, agent, script=(), *, arguments=(), prompt="Go on.", variables=None):
    """One turn in the world's project. The model plays `script`, then says "Done."."""
    return run_command(world, agent, [*_ONE_TURN[agent], prompt, *arguments], script, variables)


def run_command(world, agent, arguments, script=(), variables=None):
    programs = needs.npm_install(PACKAGES[agent]) / ".bin"
    # The command `copilot` only has Node start the program for this platform.
    program = next(programs.glob(f"{agent}-*"), programs / agent)
    own = {"PATH": tools(world), "HEALTHD_HOME": str(world.state)} | _VARIABLES[agent] | (variables or {})
    with isolated(world, program, arguments, script, own) as (process, model):
        out, err = process.communicate("", 90)
    return Run(process.returncode, out, err, model.requests, model.results)
