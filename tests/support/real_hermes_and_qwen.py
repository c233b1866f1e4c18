"""The real Hermes and Qwen Code, isolated as `real_agents` isolates the others. Both speak to the stub as Anthropic."""

from tests.support import needs
from tests.support.real_agents import Run, isolated

_URL = "http://127.0.0.1:8080"
_VARIABLES = {"ANTHROPIC_BASE_URL": _URL, "ANTHROPIC_API_KEY": "stub", "ANTHROPIC_MODEL": "stub"}
HERMES_MODEL = f"model:\n  provider: custom\n  default: stub\n  base_url: {_URL}\n  api_mode: anthropic_messages\n"


def hermes(world, *arguments, script=()):
    return _run(world, needs.pip_install("hermes-agent[mcp,anthropic]==0.19.0") / "hermes", arguments, script)


def qwen(world, *arguments, script=()):
    program = needs.npm_install("@qwen-code/qwen-code@0.24.4") / ".bin/qwen"
    return _run(world, program, ["--auth-type", "anthropic", *arguments], script)


def _run(world, program, arguments, script):
    with isolated(world, program, arguments, script, _VARIABLES) as (process, model):
        out, err = process.communicate("", 180)
    return Run(process.returncode, out, err, model.requests, model.results)
