"""Claude Code."""

from fallbacks.formats import Format
from healthd.layouts.base.declarations import McpConfig
from healthd.layouts.base.survey import Layout, Survey
from healthd.model.resource import Role


def _project(survey: Survey) -> None:
    servers = survey.root / ".mcp.json"
    if survey.has(servers):
        survey.guard(servers, Role.CONFIG)
        survey.declare(McpConfig("claude", servers, Format.JSON, in_project=True))


LAYOUT = Layout("claude", _project, markers=(".mcp.json",))
