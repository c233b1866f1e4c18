"""What an agent calls a file of its own, and which agent that is.

Both follow from what the agents declare: their folders, their markers, and the names that agents have in common for
the folders in those. So a new agent needs nothing here.
"""

import os
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from healthd.agents import all_agents
from healthd.layouts.declarations import PreciousFolder
from healthd.model import Resource, Role
from healthd.model.wording import counted, listed, plural
from healthd.workspace.inventory import Inventory
from healthd.workspace.scope import Scope

_NOUNS = {
    name: noun
    for noun, names in {
        "subagent": "agents agent subagents",
        "rule": "rules rule clinerules instructions",
        "command": "commands command",
        "prompt": "prompts",
        "workflow": "workflows",
        "hook": "hooks",
        "memory note": "memory memories agent-memory agent-memory-local",
        "output style": "output-styles",
        "mode": "modes mode",
        "plan": "plans",
        "policy": "policies",
        "theme": "themes",
        "plugin": "plugins plugin",
        "tool": "tools tool",
    }.items()
    for name in names.split()
}
_OF_ROLES = {Role.RESOURCE: "file", Role.STATE: "state file"}
_OF_PROSE = ("subagent", "rule", "command", "prompt", "workflow", "memory note", "output style", "mode", "plan")
_PROSE = (".md", ".mdc", ".txt", ".toml", ".rules")
_OF_CODE = ("plugin", "tool")
_CODE = (".js", ".mjs", ".ts")
_BY_ENDING = {".agent.md": "custom agent", ".instructions.md": "instructions file"}
_SKILL = "SKILL.md"
_SHARED_NAMES = ("AGENTS.md", ".agents")
_FOLDERS = weakref.WeakKeyDictionary[Inventory, dict[str, PreciousFolder]]()


class Words(NamedTuple):
    noun: str
    name: str
    """What its agent lists it as. Empty for a file that goes by its path."""
    agent: str
    """Empty if it is not known to be one agent's."""
    skill: str = ""
    """For a file that a skill brings along."""

    def title(self, shown: str) -> str:
        """It follows "The"."""
        if self.skill:
            return f'file {shown} of the skill "{self.skill}"'
        return f'{self.noun} "{self.name}" ({shown})' if self.name else f"{self.noun} {shown}"


def words_for(scope: Scope, resource: Resource) -> Words:
    path, role, traits = resource.path, resource.role, resource.traits
    by_role = _OF_ROLES.get(role, role.value)
    if traits.is_listed:
        return Words(by_role, "", "")
    around, agent = _folders_around(scope, path), agent_of(scope, path, resource)
    if path.name == _SKILL:
        return Words("skill", path.parent.name, agent)
    if skill := next((one for one in around if is_a_skill(one)), None):
        return Words("file", "", agent, skill.path.name)
    if not (agent or around) and path.name not in _SHARED_NAMES:
        return Words(by_role, "", "")
    if traits.secret:
        return Words("credentials file", "", agent)
    if path.name == "MEMORY.md":
        # Elsewhere it is the memory itself.
        is_index = path.parent.name == "memory" or path.parent.parent.name.startswith("agent-memory")
        return Words("memory index" if is_index else "memory file", "", agent)
    # The nearest of its agent's folders may itself be the one that says what it holds.
    top = around[0].path.parent if around else scope.root
    folders = path.parent.relative_to(top).parts if path.is_relative_to(top) else ()
    noun = _noun_in(folders)
    is_one = path.suffix in _PROSE if noun in _OF_PROSE else path.suffix != ".json" or role is not Role.CONFIG
    is_one &= noun not in _OF_CODE or (path.suffix in _CODE and path.parent.name.lower() in _NOUNS)
    if noun and is_one and not (noun == "subagent" and role is not Role.PERSONA and path.parent.name not in _NOUNS):
        noun = _BY_ENDING.get("".join(path.suffixes[-2:]), noun)
        return Words(noun, path.name if noun == "hook" else path.name.partition(".")[0] or path.name, agent)
    if role is Role.PERSONA or traits.blank_template or path.name.endswith("-instructions.md"):
        return Words("instructions file", "", agent)
    return Words(by_role if role in (Role.CONFIG, Role.STATE) else "file", "", agent)


def _noun_in(folders: Iterable[str]) -> str:
    """The outermost decides, but a hidden folder of rules may also hold its agent's workflows and hooks."""
    known = [(one, _NOUNS[name]) for one in folders if one != ".agents" and (name := one.lstrip(".").lower()) in _NOUNS]
    if known[1:] and known[0][0].startswith(".") and known[1][1] in ("workflow", "hook"):
        return known[1][1]
    return known[0][1] if known else ""


def agent_of(scope: Scope, path: Path, resource: Resource | None = None) -> str:
    """The title of the one agent that reads it, if that is known."""
    if resource and resource.traits.acceptance:
        return resource.traits.acceptance.agent
    # The longest first, since one agent's title may begin with another's.
    agents = sorted(all_agents(), key=lambda one: -len(one.title))
    parts = path.relative_to(scope.root).parts if path.is_relative_to(scope.root) else path.parts[-1:]
    if ".agents" in parts:
        return ""
    for folder in _folders_around(scope, path):
        if title := next((one.title for one in agents if folder.impact.startswith(f"{one.title} ")), ""):
            return title
    own = {*parts, "/".join(parts[:2])}.difference(_SHARED_NAMES)
    titles = {one.title for one in agents if own.intersection((*one.markers, *one.weak_markers))}
    return titles.pop() if len(titles) == 1 else ""


def is_a_skill(folder: PreciousFolder) -> bool:
    return folder.title.startswith("The skill ")


def summed_up(things: Iterable[Words]) -> str:
    """As in 'the skill "deploy" and 12 rules'. Empty if none has a name of its own."""
    names: dict[str, list[str]] = {}
    for one in things:
        if one.name:
            names.setdefault(one.noun, []).append(f'"{one.name}"')
    parts = [
        counted(len(some), noun) if some[3:] else f"the {plural(noun) if some[1:] else noun} {listed(some)}"
        for noun, some in names.items()
    ]
    if parts[2:]:
        parts = [counted(len(some), noun) for noun, some in names.items()]
    return listed(parts, len(parts))


def _folders_around(scope: Scope, path: Path) -> list[PreciousFolder]:
    """Nearest first."""
    if (known := _FOLDERS.get(inventory := scope.inventory)) is None:
        known = _FOLDERS[inventory] = {str(one.path): one for one in inventory.declared(PreciousFolder)}
    found, name = [], str(path)
    while name != (above := os.path.dirname(name)):
        found += [known[name]] if name in known else []
        name = above
    return found
