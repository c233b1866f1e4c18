"""Acme, an agent that does everything its own way. A test copies this file into `healthd/agents`."""

from fallbacks.formats import Format
from healthd.agents.base import Agent, Hooks
from healthd.layouts import guarding
from healthd.layouts.integration import Commands, ConfigFile, Hook, Server
from healthd.layouts.survey import moved_to
from healthd.layouts.validators import MAPPING
from healthd.mcp_entries.shape import EntryShape
from healthd.model.resource import Validator

_NAMES_A_MODEL = Validator(lambda content: "" if content.value.get("model") else "names no model")
_CONFIG = guarding.config_traits(("toolboxes",), validators=(MAPPING, _NAMES_A_MODEL), backups=("acme.json.bak?",))


def _config(root, in_project):
    return (root / ".acme" if in_project else moved_to("ACME_HOME") or root / ".acme") / "acme.json"


def _files(survey):
    AGENT.guard_servers(survey, _config(survey.root, not survey.is_at_home), Format.JSON, _CONFIG)


def _integration(to):
    config = ConfigFile(_config(to.root, to.in_project), must_exist=True)
    yield Commands(config.path.parent / "macros", "{name}.txt", "Macro $name\n\n$steps\n")
    for event in AGENT.hooks.events:
        yield Hook(config, event, {"command": to.hook})
    yield Server(config, AGENT.mcp, {"command": to.program, "args": ["mcp"], **to.env})


AGENT = Agent(
    "acme",
    title="Acme",
    project=_files,
    home=_files,
    markers=(".acme",),
    path_variables=("ACME_HOME",),
    mcp=EntryShape(("toolboxes",), {"command": "launch.words", "env": "launch.given"}, has_one_list=True),
    hooks=Hooks(
        starts=("wake",),
        tool_results=("done",),
        reply={"say": "$text", "on": "$event"},
        keys={"hook_event_name": "what", "cwd": "where", "session_id": "chat"},
    ),
    integration=_integration,
)
