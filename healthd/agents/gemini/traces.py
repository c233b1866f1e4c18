"""Gemini CLI leaves no trace of its MCP servers' starts. It has lists that switch them off."""

from pathlib import Path

from fallbacks.formats import Format
from healthd.agents.gemini import AGENT
from healthd.agents.gemini.places import own_folder
from healthd.documents import at, list_at, parsed
from healthd.layouts import Layout
from healthd.layouts.survey import Survey
from healthd.layouts.traces import Traces
from healthd.probes.files import read_state
from healthd.system import places


def _declare(survey: Survey) -> None:
    survey.declare(Traces(AGENT.name, is_off=_is_off, start_limits=(("timeout", 0.001),)))


def is_excluded_in(folder: Path, name: str) -> bool:
    settings = parsed(read_state(folder / "settings.json").data, Format.JSONC)
    return name in list_at(settings, "mcp", "excluded") or name not in (list_at(settings, "mcp", "allowed") or [name])


def _is_off(name: str, folder: Path | None) -> bool:
    own = own_folder(Path(places.user_home()))
    if any(is_excluded_in(one, name) for one in (own, *([folder / ".gemini"] if folder else []))):
        return True
    switches = parsed(read_state(own / "mcp-server-enablement.json").data, Format.JSON)
    return at(switches, name.lower().strip(), "enabled") is False


TRACES = Layout(AGENT.name, project=_declare, home=_declare)
