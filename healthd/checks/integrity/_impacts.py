"""What damage to a file costs the agent that reads it."""

from typing import TYPE_CHECKING

from healthd.documents import parsed, table_at
from healthd.mcp_entries.config import McpConfig
from healthd.model import Damage, Role
from healthd.model.codes.files import BROKEN
from healthd.model.wording import listed
from healthd.redact import mask
from healthd.workspace.own_words import Words

if TYPE_CHECKING:
    from healthd.checks.integrity.case import Case

_GONE = (Damage.MISSING, Damage.DELETED)
_LARGEST_PARSED = 2**20
_KEPT = "healthd keeps the earlier version until you decide."


def impact_of(case: "Case", damage: Damage, words: Words) -> str:
    """Empty where the code's own sentence says as much."""
    agent, resource = words.agent or "The agent", case.resource
    if damage not in (*BROKEN, Damage.DELETED, Damage.WIPED):
        return ""
    if resource.role is Role.CONFIG and not words.name:
        return _of_a_config(case, damage, agent) if words.agent else ""
    if words.skill:
        return f'The skill "{words.skill}" may fail when {words.agent or "an agent"} uses it.'
    if not words.name and words.noun not in ("instructions file", "memory index", "memory file"):
        return ""
    what = f'the {words.noun} "{words.name}"' if words.name else f"what {resource.path.name} told it"
    if damage is Damage.WIPED:
        return f"{agent} will work with only part of {what}. {_KEPT}"
    return f"{agent} {'will' if damage in (*_GONE, Damage.EMPTY, Damage.ZEROED) else 'may'} start without {what}."


def _of_a_config(case: "Case", damage: Damage, agent: str) -> str:
    servers, traits = _lost_servers(case, damage), case.resource.traits
    if damage is Damage.WIPED:
        return servers and f"{agent} will start without {servers}. {_KEPT}"
    if damage is Damage.DELETED:
        return f"{agent} will start without {servers or 'the settings that it held'}."
    if traits.blocks_start or case.resource.required or not servers:
        return ""
    return f"{agent} will start without {servers}."


def _lost_servers(case: "Case", damage: Damage) -> str:
    config = next((one for one in case.scope.inventory.declared(McpConfig) if one.path == case.resource.path), None)
    if config is None or case.good is None or case.good.size > _LARGEST_PARSED:
        return ""
    left = _servers_in(config, case.state.data) if damage is Damage.WIPED else []
    names = [name for name in _servers_in(config, case.good_bytes() or b"") if name not in left]
    return mask(f"the MCP server{'s' * (len(names) > 1)} {listed(names, 4)}") if names else ""


def _servers_in(config: McpConfig, data: bytes) -> list[str]:
    return list(map(str, table_at(parsed(data, config.format), *config.table)))
