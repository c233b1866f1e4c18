"""What OpenClaw's folders and workspaces hold beyond its config and the files that say who an agent is."""

from collections.abc import Mapping

from fallbacks.formats import Format
from healthd.agents.codex.precious import HOME as CODEX_HOME
from healthd.layouts import guarding
from healthd.layouts.keeping import SWEPT, WHOLE, Keep, Kind, loose
from healthd.model import Role, Traits

_SKILLS = Keep(skills_of="OpenClaw")
# Its doctor moves TOOLS.md and HEARTBEAT.md elsewhere, and an agent removes BOOTSTRAP.md after its first talk.
_IN_ANY_WORKSPACE: Mapping[str, Keep | None] = {
    "BOOTSTRAP.md HEARTBEAT.md": SWEPT,
    "DREAMS.md dreams.md memory.md": Keep(guarding.NOTE),
    "hooks avatars canvas *.md": WHOLE,
}
WORKSPACE = loose({**_IN_ANY_WORKSPACE, ".agents": loose({"skills": _SKILLS}), "media": None})
SHARED_WORKSPACE = Keep(inside={**_IN_ANY_WORKSPACE, "*": None})
"""For one that is also a project, or the home."""
# A daily note only grows, so one that lost most of itself was written over.
MEMORY = Keep(
    inside={".dreams": None, "dreaming": SWEPT}, prose=Kind(Role.RESOURCE, Format.TEXT, Traits(is_identity=True))
)
_OF_AN_AGENT = Keep(inside={"codex-home": CODEX_HOME, "workshop-skills": _SKILLS, "*.md": WHOLE, "*": None})
OWN_FOLDER = loose(
    {
        "hooks policies wiki settings *.md": WHOLE,
        "extensions": SWEPT,
        "cron": loose({"runs jobs-state.json *.bak": None}),
        "agents": Keep(inside={"*": loose({"agent": _OF_AN_AGENT, "sessions qmd copilot": None})}),
        "state sessions memory media browser canvas completions delivery-queue subagents tasks flows dns": None,
        "npm npm-runtime git bin lib tools models sandbox sandboxes plugin-skills plugin-runtime-deps mpm": None,
        "backups voice-calls update-check.json restart-* session-* *.json.bak *.last-good openclaw.json.*": None,
        # These hold keys and tokens.
        "identity devices nodes service-env matrix telegram discord exec-approvals.json node.json": None,
    }
)
